package rtc

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/pion/rtcp"
	"github.com/pion/rtp"
	"github.com/pion/webrtc/v3"

	"github.com/klms-voice/klms/rtpcodec"
)

const (
	// NoLevel stands for a packet without an audio level.
	NoLevel = 0xff
	// levelMask leaves out RFC 6464's voice flag.
	levelMask = 0x7f

	streamName = "klms"
	// ntpEpochOffset is the seconds from 1900 to 1970.
	ntpEpochOffset = 2208988800
)

// A Peer is one connection.
type Peer struct {
	connection  *webrtc.PeerConnection
	track       *webrtc.TrackLocalStaticRTP
	sender      *webrtc.RTPSender
	sendLevelID uint8
	connected   chan struct{}
	ended       chan struct{}
	end         func()

	// RFC 3550 wants the sequence and the timestamp to start at random.
	firstSequence  uint16
	firstTimestamp uint32

	mu              sync.Mutex
	packet          rtp.Packet
	level           [1]byte
	packets, octets uint32
}

// NewPeer returns a Peer that is yet to negotiate. Each packet that it receives
// goes to receive, one at a time, with its RFC 6464 level or NoLevel. Close waits for
// receive, which therefore must not call it.
func (e *Endpoint) NewPeer(receive func(packet rtpcodec.Packet, level uint8)) (*Peer, error) {
	p := &Peer{
		connected: make(chan struct{}), ended: make(chan struct{}),
		// SRTP cannot tell a wrap from a loss among the first packets, so stay clear of one.
		firstSequence: rand.N[uint16](1 << 15), firstTimestamp: rand.Uint32(),
		packet: rtp.Packet{Header: rtp.Header{Version: 2}},
	}
	p.end = sync.OnceFunc(func() { close(p.ended) })
	settings := e.settings
	settings.BufferFactory = (&inlet{peer: p, receive: receive}).newBuffer
	// No interceptors: loss and rate are handled in the payload.
	api := webrtc.NewAPI(webrtc.WithMediaEngine(e.engine), webrtc.WithSettingEngine(settings))
	var err error
	if p.connection, err = api.NewPeerConnection(webrtc.Configuration{}); err != nil {
		return nil, err
	}
	connect := sync.OnceFunc(func() { close(p.connected) })
	p.connection.OnConnectionStateChange(func(state webrtc.PeerConnectionState) {
		switch state {
		case webrtc.PeerConnectionStateConnected:
			connect()
		case webrtc.PeerConnectionStateFailed, webrtc.PeerConnectionStateClosed:
			p.end()
		case webrtc.PeerConnectionStateDisconnected:
			if e.client { // joining again is quicker than waiting for the path to fail
				p.end()
			}
		default:
		}
	})
	return p, nil
}

func (p *Peer) addTrack(codec webrtc.RTPCodecCapability) (err error) {
	if p.track, err = webrtc.NewTrackLocalStaticRTP(codec, "audio", streamName); err != nil {
		return err
	}
	p.sender, err = p.connection.AddTrack(p.track)
	return err
}

// Connected is closed once media can flow.
func (p *Peer) Connected() <-chan struct{} { return p.connected }

// Ended is closed once the connection has failed or been closed.
func (p *Peer) Ended() <-chan struct{} { return p.ended }

// Send sends a packet of the peer's one stream. Only a client's carries its level.
func (p *Peer) Send(packet rtpcodec.Packet, level uint8) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.packet.SequenceNumber, p.packet.Timestamp = p.firstSequence+packet.Sequence, p.firstTimestamp+packet.Timestamp
	p.packet.Payload = packet.Payload
	if p.sendLevelID != 0 {
		p.level[0] = level & levelMask
		if err := p.packet.SetExtension(p.sendLevelID, p.level[:]); err != nil {
			return err
		}
	}
	if err := p.track.WriteRTP(&p.packet); err != nil {
		return err
	}
	p.packets++
	p.octets += uint32(len(packet.Payload))
	return nil
}

// SendReport sends an RTCP report, if anything has been sent or there is reception to
// tell of. timestamp is the present moment on the clock of the packets.
func (p *Peer) SendReport(now time.Time, timestamp uint32, reception []rtcp.ReceptionReport) error {
	p.mu.Lock()
	packets, octets := p.packets, p.octets
	p.mu.Unlock()
	if packets == 0 && len(reception) == 0 {
		return nil
	}
	ssrc := p.firstTimestamp // any random number does for a peer that sends nothing
	if p.sender != nil {
		ssrc = uint32(p.sender.GetParameters().Encodings[0].SSRC)
	}
	var report rtcp.Packet = &rtcp.ReceiverReport{SSRC: ssrc, Reports: reception}
	if packets > 0 {
		report = &rtcp.SenderReport{
			SSRC: ssrc, RTPTime: p.firstTimestamp + timestamp, PacketCount: packets, OctetCount: octets, Reports: reception,
			NTPTime: uint64(now.Unix()+ntpEpochOffset)<<32 | uint64(now.Nanosecond())<<32/uint64(time.Second),
		}
	}
	return p.connection.WriteRTCP([]rtcp.Packet{report, rtcp.NewCNAMESourceDescription(ssrc, streamName)})
}

// Close ends the connection.
func (p *Peer) Close() error { return p.connection.Close() }
