package server

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	random "math/rand/v2"
	"net"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/pion/rtp"
	"go.uber.org/zap"

	"github.com/klms-voice/klms/internal/gateway"
	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/internal/stock"
	"github.com/klms-voice/klms/rtpcodec"
	"github.com/klms-voice/klms/server/token"
)

const (
	// legRest is how long a leg stays out of its room after it was removed or refused.
	legRest = 5 * time.Second
	// maxLegPacket is more than any sender puts in a datagram.
	maxLegPacket = 4096
	// RFC 5761 keeps these payload types free, as they would be taken for RTCP.
	firstRTCPType, lastRTCPType = 64, 95
)

// An RTPLeg is a participant that sends and takes plain RTP, such as ffmpeg or a PBX.
// It is in its room for as long as the Server runs, and needs no token.
type RTPLeg struct {
	Room string
	// Name is shown on the roster. It is "RTP" by default.
	Name string
	// Codec is opus, G722, PCMU or PCMA.
	Codec string
	// PayloadType is for opus, whose default is 111. The others' are static.
	PayloadType uint8
	// Listen is the local UDP address. A leg that only listens needs none.
	Listen netip.AddrPort
	// From is the one peer whose packets are taken, from any port if its port is 0. Without it the leg does not talk.
	From netip.AddrPort
	// To is where the room's mix is sent. Without it the leg does not listen.
	To netip.AddrPort
}

// Check reports what is wrong with the leg.
func (l RTPLeg) Check() error {
	_, err := stock.Named(l.Codec)
	switch {
	case err != nil:
		return err
	case !signal.ValidRoom(l.Room):
		return refusal{signal.BadRoom, signal.RoomRule}
	case !signal.ValidName(l.Name):
		return refusal{signal.BadName, signal.NameRule}
	case l.PayloadType > 127 || l.PayloadType >= firstRTCPType && l.PayloadType <= lastRTCPType:
		return errors.New("the payload type must be below 64, or from 96 to 127")
	case !l.From.IsValid() && !l.To.IsValid():
		return errors.New(`a leg needs "from" to talk, "to" to listen, or both`)
	case l.From.IsValid() && l.Listen.Port() == 0:
		return errors.New(`a leg with "from" needs "listen", the address and port that its peer sends to`)
	case l.From.Addr().IsUnspecified() || l.To.Addr().IsUnspecified():
		return errors.New(`"from" and "to" must each name one host`)
	case l.To.IsValid() && l.To.Port() == 0:
		return errors.New(`"to" needs a port`)
	case l.To.IsValid() && l.To == l.Listen:
		return errors.New(`"to" is the leg's own address`)
	case !l.reaches(l.From) || !l.reaches(l.To):
		return errors.New(`"listen" must have the IP version of "from" and "to"`)
	}
	return nil
}

// reaches is true of a peer that is not set, and of a socket on every interface.
func (l RTPLeg) reaches(peer netip.AddrPort) bool {
	local := l.Listen.Addr()
	return !peer.IsValid() || !local.IsValid() || local.IsUnspecified() || local.Unmap().Is4() == peer.Addr().Unmap().Is4()
}

type leg struct {
	RTPLeg
	server  *Server
	codec   *stock.Codec
	conn    *net.UDPConn
	session string
	line    atomic.Pointer[gateway.Line] // nil while it is out of its room

	// Used only by send. The stream runs on when the leg joins again.
	packet         rtp.Packet
	firstTimestamp uint32
	sendFailed     bool
	buf            [maxLegPacket]byte
}

// startLeg returns once the leg is in its room.
func (s *Server) startLeg(config RTPLeg) (err error) {
	if err := config.Check(); err != nil {
		return err
	}
	l := &leg{RTPLeg: config, server: s, session: rand.Text(), firstTimestamp: random.Uint32()}
	l.codec, _ = stock.Named(config.Codec) // checked
	l.PayloadType = cmp.Or(l.PayloadType, l.codec.PayloadType)
	l.packet.Header = rtp.Header{Version: 2, PayloadType: l.PayloadType, SSRC: random.Uint32(), SequenceNumber: uint16(random.Uint32())}
	if l.conn, err = net.ListenUDP("udp", net.UDPAddrFromAddrPort(l.Listen)); err != nil {
		return err
	}
	p, err := l.enter()
	if err != nil {
		_ = l.conn.Close()
		return err
	}
	s.running.Go(l.read)
	s.running.Go(func() { l.stay(p) })
	return nil
}

func (l *leg) enter() (*participant, error) {
	v := visitor{Grant: token.Grant{Room: l.Room}, address: cmp.Or(l.From.Addr(), l.To.Addr())}
	if l.From.IsValid() {
		v.Rights = append(v.Rights, token.Talk)
	}
	if l.To.IsValid() {
		v.Rights = append(v.Rights, token.Listen)
	}
	p, err := l.server.admit(v, byRTP)
	if err != nil {
		return nil, err
	}
	line, err := p.openLine(l.codec, true, true, l.send)
	if err != nil {
		p.leave(err)
		return nil, err
	}
	if err := p.join(cmp.Or(l.Name, "RTP"), l.session, nil); err != nil {
		line.Close()
		p.leave(err)
		return nil, err
	}
	p.connect(l.codec.MimeType())
	line.Start(p.who.ID)
	l.line.Store(line)
	return p, nil
}

// stay brings the leg back whenever it is put out, until the Server ends.
func (l *leg) stay(p *participant) {
	defer l.conn.Close()
	for {
		if p != nil {
			<-p.ctx.Done()
			l.line.Swap(nil).Close()
			p.leave(nil)
		}
		select {
		case <-time.After(legRest):
		case <-l.server.drained.Done():
			return
		}
		var err error
		if p, err = l.enter(); err != nil {
			l.server.log.Warn("an RTP leg cannot join again", zap.String("room", l.Room), zap.Error(err))
		}
	}
}

func (l *leg) read() {
	buf := make([]byte, maxLegPacket)
	var packet rtp.Packet
	warned := map[string]bool{}
	reject := func(problem string, from netip.AddrPort) {
		if l.server.packetsRejected.Add(1); !warned[problem] {
			warned[problem] = true
			l.server.log.Warn("an RTP leg drops packets: "+problem, zap.String("room", l.Room), zap.Stringer("from", from))
		}
	}
	otherCodec := fmt.Sprintf("their payload type is not %d", l.PayloadType)
	for {
		n, from, err := l.conn.ReadFromUDPAddrPort(buf)
		line := l.line.Load()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil, line == nil: // Windows reports a send that bounced here
		case !l.isPeer(from):
			reject("they are not from its peer", from)
		case n > 1 && buf[1]&0x7f >= firstRTCPType && buf[1]&0x7f <= lastRTCPType:
		case packet.Unmarshal(buf[:n]) != nil || packet.Version != 2:
			reject("they are not RTP", from)
		default:
			if packet.PayloadType != l.PayloadType { // such as DTMF or comfort noise, which share the sequence
				reject(otherCodec, from)
				packet.Payload = nil
			}
			line.Push(rtpcodec.Packet{SSRC: packet.SSRC, Sequence: packet.SequenceNumber, Timestamp: packet.Timestamp, Payload: packet.Payload})
		}
	}
}

func (l *leg) isPeer(from netip.AddrPort) bool {
	return from.Addr().Unmap() == l.From.Addr().Unmap() && (l.From.Port() == 0 || from.Port() == l.From.Port())
}

// send reports its first failure. A peer that is not running causes none.
func (l *leg) send(packet rtpcodec.Packet) {
	l.packet.SequenceNumber++
	l.packet.Timestamp, l.packet.Payload = l.firstTimestamp+packet.Timestamp, packet.Payload
	n, err := l.packet.MarshalTo(l.buf[:])
	if err == nil {
		_, err = l.conn.WriteToUDPAddrPort(l.buf[:n], l.To)
	}
	if err == nil {
		l.server.packetsOut.Add(1)
	} else if !l.sendFailed {
		l.sendFailed = true
		l.server.log.Warn("an RTP leg cannot send", zap.String("room", l.Room), zap.Error(err))
	}
}
