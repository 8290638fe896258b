package server_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/pion/ice/v2"
	"github.com/pion/rtcp"
	"github.com/pion/rtp"
	"github.com/pion/sdp/v3"
	"github.com/pion/webrtc/v3"

	"github.com/klms-voice/klms/client"
	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/internal/testframes"
	"github.com/klms-voice/klms/rtpcodec"
	"github.com/klms-voice/klms/rtpcodec/pionv3"
	"github.com/klms-voice/klms/server"
)

// A stockPeer is plain pion, with its own payload type and extension number.
type stockPeer struct {
	id      uint16
	conn    *websocket.Conn
	track   *webrtc.TrackLocalStaticRTP
	levelID uint8
	frames  int

	mu      sync.Mutex
	packets []*rtp.Packet
	reports []*rtcp.SenderReport
}

// newPeerConnection is plain pion, able to reach a server on loopback.
func newPeerConnection(t *testing.T, engine *webrtc.MediaEngine) *webrtc.PeerConnection {
	var settings webrtc.SettingEngine
	settings.SetIncludeLoopbackCandidate(true)
	settings.SetNetworkTypes([]webrtc.NetworkType{webrtc.NetworkTypeUDP4})
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	pc, err := webrtc.NewAPI(webrtc.WithMediaEngine(engine), webrtc.WithSettingEngine(settings)).NewPeerConnection(webrtc.Configuration{})
	must(t, err)
	t.Cleanup(func() { _ = pc.Close() })
	return pc
}

func (s site) stockPeer(payloadType webrtc.PayloadType, extensionsBefore ...string) *stockPeer {
	t, engine := s.t, new(webrtc.MediaEngine)
	must(t, engine.RegisterCodec(webrtc.RTPCodecParameters{RTPCodecCapability: pionv3.Capability(), PayloadType: payloadType}, webrtc.RTPCodecTypeAudio))
	for _, uri := range append(extensionsBefore, sdp.AudioLevelURI) {
		must(t, engine.RegisterHeaderExtension(webrtc.RTPHeaderExtensionCapability{URI: uri}, webrtc.RTPCodecTypeAudio))
	}
	pc := newPeerConnection(t, engine)

	p := &stockPeer{levelID: uint8(len(extensionsBefore) + 1)}
	pc.OnTrack(p.record)
	var err error
	p.track, err = webrtc.NewTrackLocalStaticRTP(pionv3.Capability(), "a", "s")
	must(t, err)
	_, err = pc.AddTrack(p.track)
	must(t, err)
	offer, err := pc.CreateOffer(nil)
	must(t, err, pc.SetLocalDescription(offer))
	conn, welcome := s.join(nil, "", offer.SDP)
	p.conn, p.id = conn, welcome.ID
	must(t, pc.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeAnswer, SDP: welcome.SDP}))
	eventually(t, "it connects", func() bool { return pc.ConnectionState() == webrtc.PeerConnectionStateConnected })
	return p
}

func (p *stockPeer) record(track *webrtc.TrackRemote, receiver *webrtc.RTPReceiver) {
	go func() {
		for packets, _, err := receiver.ReadRTCP(); err == nil; packets, _, err = receiver.ReadRTCP() {
			p.mu.Lock()
			if report, ok := packets[0].(*rtcp.SenderReport); ok {
				p.reports = append(p.reports, report)
			}
			p.mu.Unlock()
		}
	}()
	for packet, _, err := track.ReadRTP(); err == nil; packet, _, err = track.ReadRTP() {
		p.mu.Lock()
		p.packets = append(p.packets, packet)
		p.mu.Unlock()
	}
}

// say sends the next frame as a plain payload.
func (p *stockPeer) say(t *testing.T, level uint8) {
	const voiceFlag = 0x80
	p.frames++
	packet := &rtp.Packet{
		Header:  rtp.Header{Version: 2, SequenceNumber: uint16(p.frames), Timestamp: uint32(p.frames * rtpcodec.FrameTicks)},
		Payload: rtpcodec.Payloader{}.Payload(1200, testframes.Speech(p.frames))[0],
	}
	must(t, packet.SetExtension(p.levelID, []byte{voiceFlag | level}))
	must(t, p.track.WriteRTP(packet))
}

func TestLevelsAndPayloadTypesAreMappedPerPeer(t *testing.T) {
	s := newSite(t, server.Config{Talkers: 1})
	peers := []*stockPeer{s.stockPeer(96), s.stockPeer(120, sdp.ABSSendTimeURI, sdp.TransportCCURI)}
	listener := s.dial("r", client.Options{})
	for loudest, levels := range [][]uint8{{0, 127}, {40, 0}} {
		eventually(t, "the loudest has the floor", func() bool {
			time.Sleep(codec.FrameDuration / 2)
			for i, p := range peers {
				p.say(t, levels[i])
			}
			other := peers[1-loudest]
			other.mu.Lock()
			defer other.mu.Unlock()
			return slices.Equal(listener.Speaking(), []uint16{peers[loudest].id}) && len(other.packets) > 0
		})
	}
	for i, want := range []uint8{96, 120} {
		peers[i].mu.Lock()
		if got := peers[i].packets[0].PayloadType; got != want {
			t.Errorf("a peer that offered the payload type %d was sent %d", want, got)
		}
		peers[i].mu.Unlock()
	}
}

func TestSenderReportsCountWhatWasSent(t *testing.T) {
	s := newSite(t, server.Config{})
	listener := s.stockPeer(96)
	must(t, wsjson.Write(t.Context(), listener.conn, signal.Message{Type: signal.Cap, Kbps: 40}))
	for range 4 { // cut, packed together, and one of them dropped
		s.dial("r", client.Options{NoDTX: true, NoDecode: true}).talk()
	}
	eventually(t, "a report and its packets have come", func() bool {
		listener.mu.Lock()
		defer listener.mu.Unlock()
		return len(listener.reports) > 0 && len(listener.packets) > int(listener.reports[0].PacketCount)
	})
	listener.mu.Lock()
	defer listener.mu.Unlock()
	report, first, octets := listener.reports[0], listener.packets[0], 0
	for i, packet := range listener.packets[:report.PacketCount] {
		if octets += len(packet.Payload); packet.SequenceNumber != first.SequenceNumber+uint16(i) {
			t.Fatalf("a gap before packet %d", i)
		}
	}
	if ahead := int32(report.RTPTime - first.Timestamp); report.OctetCount != uint32(octets) || report.SSRC != first.SSRC || ahead < 0 || ahead > 60*rtpcodec.ClockRate {
		t.Errorf("%v, but %d octets were sent", report, octets)
	}
}
