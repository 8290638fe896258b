package rtc

import (
	"math/rand/v2"
	"sync"

	"github.com/pion/webrtc/v3"

	"github.com/klms-voice/klms/rtpcodec"
)

const (
	// NoLevel stands for a packet without an audio level.
	NoLevel = 0xff
	// levelMask leaves out RFC 6464's voice flag.
	levelMask = 0x7f
)

// A Peer is one connection.
type Peer struct {
	outlet     outlet
	connection *webrtc.PeerConnection
	sender     *webrtc.RTPSender
	connected  chan struct{}
	ended      chan struct{}
	end        func()
	closed     func()
}

// NewPeer returns a Peer that is yet to negotiate. Each packet that it receives
// goes to receive, one at a time, with its RFC 6464 level or NoLevel. Close waits for
// receive, which therefore must not call it.
func (e *Endpoint) NewPeer(receive func(packet rtpcodec.Packet, level uint8)) (*Peer, error) {
	p := &Peer{
		connected: make(chan struct{}), ended: make(chan struct{}),
		// SRTP cannot tell a wrap from a loss among the first packets, so stay clear of one.
		outlet: outlet{firstSequence: rand.N[uint16](1 << 15), firstTimestamp: rand.Uint32()},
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
	p.closed = guardClose(p.connection)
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

// Connected is closed once media can flow.
func (p *Peer) Connected() <-chan struct{} { return p.connected }

// Ended is closed once the connection has failed or been closed.
func (p *Peer) Ended() <-chan struct{} { return p.ended }

// Close ends the connection.
func (p *Peer) Close() error {
	defer p.closed()
	return p.connection.Close()
}
