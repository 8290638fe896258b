//go:build system && linux

package systemtest

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/pion/ice/v2"
	"github.com/pion/rtp"
	"github.com/pion/webrtc/v3"

	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/rtpcodec"
	"github.com/klms-voice/klms/rtpcodec/pionv3"
)

const payloadType = 96

// A peer is a client made of plain pion. It sends whatever it is told to, and has no playout buffer.
type peer struct {
	*webrtc.PeerConnection
	socket *websocket.Conn
	udp    *net.UDPConn
	mux    *ice.UDPMuxDefault
	track  rawTrack
	id     uint16
}

// A rawTrack lets a packet have any header.
type rawTrack struct {
	*webrtc.TrackLocalStaticRTP
	bound *atomic.Value
}

func (t rawTrack) Bind(c webrtc.TrackLocalContext) (webrtc.RTPCodecParameters, error) {
	t.bound.Store(c)
	return t.TrackLocalStaticRTP.Bind(c)
}

func (t rawTrack) write(header *rtp.Header, payload []byte) {
	_, _ = t.bound.Load().(webrtc.TrackLocalContext).WriteStream().WriteRTP(header, payload) // the same as a loss
}

// openSocket returns the server's own words if it refuses.
func openSocket(ctx context.Context, link string) (*websocket.Conn, error) {
	address, token, _ := strings.Cut(link, "#"+signal.TokenFragment)
	options := &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + token}}}
	socket, response, err := websocket.Dial(ctx, address+signal.SocketSuffix, options) //nolint:bodyclose // Dial closes it
	if err != nil && response != nil && response.Body != nil {
		body := make([]byte, 1024)
		n, _ := response.Body.Read(body)
		return nil, errors.New(string(body[:n]))
	}
	return socket, err
}

func newPeer() (p *peer, offer string, err error) {
	p = new(peer)
	if p.udp, err = net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}); err != nil {
		return nil, "", err
	}
	p.mux = ice.NewUDPMuxDefault(ice.UDPMuxParams{UDPConn: p.udp})
	var settings webrtc.SettingEngine
	settings.SetICEUDPMux(p.mux)
	settings.SetIncludeLoopbackCandidate(true)
	settings.SetNetworkTypes([]webrtc.NetworkType{webrtc.NetworkTypeUDP4})
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	engine := new(webrtc.MediaEngine)
	if err := engine.RegisterCodec(webrtc.RTPCodecParameters{RTPCodecCapability: pionv3.Capability(), PayloadType: payloadType}, webrtc.RTPCodecTypeAudio); err != nil {
		return nil, "", err
	}
	if p.PeerConnection, err = webrtc.NewAPI(webrtc.WithMediaEngine(engine), webrtc.WithSettingEngine(settings)).NewPeerConnection(webrtc.Configuration{}); err != nil {
		return nil, "", err
	}
	static, err := webrtc.NewTrackLocalStaticRTP(pionv3.Capability(), "a", "s")
	if err != nil {
		return nil, "", err
	}
	p.track = rawTrack{static, new(atomic.Value)}
	if _, err := p.AddTrack(p.track); err != nil {
		return nil, "", err
	}
	description, err := p.CreateOffer(nil)
	if err != nil {
		return nil, "", err
	}
	return p, description.SDP, p.SetLocalDescription(description)
}

// connectPeer joins a room. receive, if set, is given each packet as it arrives.
func connectPeer(ctx context.Context, link string, receive func(rtpcodec.Packet)) (_ *peer, err error) {
	p, offer, err := newPeer()
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			p.close()
		}
	}()
	p.OnTrack(func(track *webrtc.TrackRemote, _ *webrtc.RTPReceiver) {
		for packet, _, err := track.ReadRTP(); err == nil && receive != nil; packet, _, err = track.ReadRTP() {
			receive(rtpcodec.Packet{SSRC: packet.SSRC, Sequence: packet.SequenceNumber, Timestamp: packet.Timestamp, Payload: packet.Payload})
		}
	})
	if p.socket, err = openSocket(ctx, link); err != nil {
		return nil, err
	}
	p.socket.SetReadLimit(-1)
	var welcome signal.Message
	if err := errors.Join(wsjson.Write(ctx, p.socket, signal.Message{Type: signal.Join, SDP: offer}), wsjson.Read(ctx, p.socket, &welcome)); err != nil {
		return nil, err
	} else if welcome.Type != signal.Welcome {
		return nil, errors.New(welcome.Reason)
	}
	p.id = welcome.ID
	if err := p.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeAnswer, SDP: welcome.SDP}); err != nil {
		return nil, err
	}
	for p.ConnectionState() != webrtc.PeerConnectionStateConnected {
		if !sleep(ctx, 5*time.Millisecond) {
			return nil, ctx.Err()
		}
	}
	return p, nil
}

func (p *peer) close() {
	if p.socket != nil {
		_ = p.socket.CloseNow()
	}
	_ = p.Close()
	_ = p.mux.Close()
}
