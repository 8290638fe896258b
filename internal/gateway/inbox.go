package gateway

import (
	"time"

	"github.com/klms-voice/klms/rtpcodec"
)

// inboxPackets is more than a second of a usual stream.
const inboxPackets = 64

// An arrival is a copy of a packet, and when it came.
type arrival struct {
	rtpcodec.Packet
	at time.Duration
}

// An inbox takes packets to another goroutine. It drops new ones while all its arrivals are in use.
type inbox struct {
	gateway    *Gateway
	full, free chan *arrival
}

func (g *Gateway) newInbox() inbox {
	in := inbox{g, make(chan *arrival, inboxPackets), make(chan *arrival, inboxPackets)}
	for range inboxPackets {
		in.free <- new(arrival)
	}
	return in
}

func (in inbox) put(packet rtpcodec.Packet) {
	select {
	case a := <-in.free:
		packet.Payload = append(a.Payload[:0], packet.Payload...)
		a.Packet, a.at = packet, in.gateway.now()
		in.full <- a
	default:
		in.gateway.Dropped.Add(1)
	}
}

func (in inbox) recycle(a *arrival) { in.free <- a }
