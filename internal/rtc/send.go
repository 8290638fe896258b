package rtc

import (
	"sync"
	"time"

	"github.com/pion/rtcp"
	"github.com/pion/rtp"
	"github.com/pion/webrtc/v3"

	"github.com/klms-voice/klms/rtpcodec"
)

const (
	streamName = "klms"
	// ntpEpochOffset is the seconds from 1900 to 1970.
	ntpEpochOffset = 2208988800
)

// An outlet is a peer's one track. It keeps what a packet needs in one place, and writes to
// the connection itself: in a big room, each object on the way costs a miss of the cache.
type outlet struct {
	mu              sync.Mutex
	writer          webrtc.TrackLocalWriter // nil until it is bound
	packets, octets uint32
	// RFC 3550 wants the sequence and the timestamp to start at random.
	firstTimestamp uint32
	firstSequence  uint16
	levelID        uint8
	level          [1]byte
	header         rtp.Header

	webrtc.TrackLocal // negotiates
}

func (o *outlet) Bind(binding webrtc.TrackLocalContext) (webrtc.RTPCodecParameters, error) {
	codec, err := o.TrackLocal.Bind(binding)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.writer = binding.WriteStream()
	o.header = rtp.Header{Version: 2, SSRC: uint32(binding.SSRC()), PayloadType: uint8(codec.PayloadType)}
	return codec, err
}

func (p *Peer) addTrack(codec webrtc.RTPCodecCapability) (err error) {
	if p.outlet.TrackLocal, err = webrtc.NewTrackLocalStaticRTP(codec, "audio", streamName); err != nil {
		return err
	}
	p.sender, err = p.connection.AddTrack(&p.outlet)
	return err
}

// Send sends a packet of the peer's one stream. Only a client's carries its level. It reports
// false while media cannot flow; a connection that has died ends by itself.
func (p *Peer) Send(packet rtpcodec.Packet, level uint8) bool {
	o := &p.outlet
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.writer == nil {
		return false
	}
	o.header.SequenceNumber, o.header.Timestamp = o.firstSequence+packet.Sequence, o.firstTimestamp+packet.Timestamp
	if o.level[0] = level & levelMask; o.levelID != 0 && o.header.SetExtension(o.levelID, o.level[:]) != nil {
		return false
	}
	if written, _ := o.writer.WriteRTP(&o.header, packet.Payload); written == 0 {
		return false
	}
	o.packets++
	o.octets += uint32(len(packet.Payload))
	return true
}

// SendReport sends an RTCP report, if anything has been sent or there is reception to
// tell of. timestamp is the present moment on the clock of the packets.
func (p *Peer) SendReport(now time.Time, timestamp uint32, reception []rtcp.ReceptionReport) error {
	o := &p.outlet
	o.mu.Lock()
	packets, octets, ssrc := o.packets, o.octets, o.header.SSRC
	o.mu.Unlock()
	if packets == 0 && len(reception) == 0 {
		return nil
	}
	if p.sender == nil {
		ssrc = o.firstTimestamp // any random number does for a peer that sends nothing
	}
	var report rtcp.Packet = &rtcp.ReceiverReport{SSRC: ssrc, Reports: reception}
	if packets > 0 {
		report = &rtcp.SenderReport{
			SSRC: ssrc, RTPTime: o.firstTimestamp + timestamp, PacketCount: packets, OctetCount: octets, Reports: reception,
			NTPTime: uint64(now.Unix()+ntpEpochOffset)<<32 | uint64(now.Nanosecond())<<32/uint64(time.Second),
		}
	}
	return p.connection.WriteRTCP([]rtcp.Packet{report, rtcp.NewCNAMESourceDescription(ssrc, streamName)})
}
