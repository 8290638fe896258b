package pionv3_test

import (
	"bytes"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/pion/ice/v2"
	"github.com/pion/interceptor"
	"github.com/pion/webrtc/v3"
	"github.com/pion/webrtc/v3/pkg/media"
	"github.com/pion/webrtc/v3/pkg/media/samplebuilder"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/testframes"
	"github.com/klms-voice/klms/rtpcodec"
	"github.com/klms-voice/klms/rtpcodec/adapt"
	"github.com/klms-voice/klms/rtpcodec/pionv3"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

// newPeer has pion's default codecs and interceptors, and KLMS.
func newPeer(t *testing.T) *webrtc.PeerConnection {
	engine, registry := new(webrtc.MediaEngine), new(interceptor.Registry)
	must(t, engine.RegisterDefaultCodecs(), webrtc.RegisterDefaultInterceptors(engine, registry))
	_, err := pionv3.Register(engine, registry)
	must(t, err)
	var settings webrtc.SettingEngine
	settings.SetIncludeLoopbackCandidate(true)
	settings.SetIPFilter(net.IP.IsLoopback)
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	api := webrtc.NewAPI(webrtc.WithMediaEngine(engine), webrtc.WithInterceptorRegistry(registry), webrtc.WithSettingEngine(settings))
	pc, err := api.NewPeerConnection(webrtc.Configuration{})
	must(t, err)
	t.Cleanup(func() { _ = pc.Close() })
	return pc
}

func describe(t *testing.T, pc *webrtc.PeerConnection) string {
	description, err := pc.CreateAnswer(nil)
	if pc.RemoteDescription() == nil {
		description, err = pc.CreateOffer(nil)
	}
	gathered := webrtc.GatheringCompletePromise(pc)
	must(t, err, pc.SetLocalDescription(description))
	<-gathered
	return pc.LocalDescription().SDP
}

func TestOfferWithAnotherFmtpBesideOpus(t *testing.T) {
	offerer, answerer := newPeer(t), newPeer(t)
	_, err := offerer.AddTransceiverFromKind(webrtc.RTPCodecTypeAudio)
	must(t, err)
	offer := strings.Replace(describe(t, offerer), "KLMS/48000/2", "klms/48000/2\r\na=fmtp:120 layers=99;future=1", 1)
	must(t, answerer.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeOffer, SDP: adapt.Prefer(offer)}))
	answer := describe(t, answerer)
	if !strings.Contains(offer, "SAVPF 111 ") || !strings.Contains(answer, "SAVPF 120 111 ") || strings.Contains(answer, "future") {
		t.Errorf("KLMS should come before Opus, without parameters:\n%s", answer)
	}
}

func TestSampleTrackToSampleBuilder(t *testing.T) {
	sender, receiver := newPeer(t), newPeer(t)
	track, err := pionv3.NewSampleTrack("voice", "test")
	must(t, err)
	_, err = sender.AddTrack(track)
	must(t, err)
	samples := make(chan *media.Sample, 1)
	receiver.OnTrack(func(remote *webrtc.TrackRemote, _ *webrtc.RTPReceiver) {
		builder := samplebuilder.New(5, new(rtpcodec.SampleDepacketizer), rtpcodec.ClockRate)
		for packet, _, err := remote.ReadRTP(); err == nil; packet, _, err = remote.ReadRTP() {
			builder.Push(packet)
			if sample := builder.Pop(); sample != nil {
				samples <- sample
				return
			}
		}
	})
	must(t, receiver.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeOffer, SDP: describe(t, sender)}))
	must(t, sender.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeAnswer, SDP: describe(t, receiver)}))

	frame := testframes.Speech(9)
	for deadline := time.Now().Add(time.Minute); len(samples) == 0; time.Sleep(2 * codec.FrameDuration) {
		must(t, track.WriteSample(media.Sample{Data: frame}), track.WriteSample(media.Sample{}))
		if time.Now().After(deadline) {
			t.Fatal("no sample came")
		}
	}
	// The empty frame after each counts towards its duration.
	if got := <-samples; len(got.Data) == 0 || !bytes.HasPrefix(frame, got.Data) || got.Duration != 2*codec.FrameDuration {
		t.Errorf("got %+v", got)
	}
}
