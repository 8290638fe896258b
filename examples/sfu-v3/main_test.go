package main

import (
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/pion/ice/v2"
	"github.com/pion/webrtc/v3"
	"github.com/pion/webrtc/v3/pkg/media"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/rtpcodec"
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

func loopback() (settings webrtc.SettingEngine) {
	settings.SetIncludeLoopbackCandidate(true)
	settings.SetIPFilter(net.IP.IsLoopback)
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	return settings
}

// join connects a client that sends a track, or receives one if it has none. It offers
// Opus first, and KLMS with a parameter that nobody knows.
func join(t *testing.T, url string, track webrtc.TrackLocal, onTrack func(*webrtc.TrackRemote, *webrtc.RTPReceiver)) {
	engine := new(webrtc.MediaEngine)
	must(t, engine.RegisterDefaultCodecs(), pionv3.RegisterCodec(engine))
	pc, err := webrtc.NewAPI(webrtc.WithMediaEngine(engine), webrtc.WithSettingEngine(loopback())).NewPeerConnection(webrtc.Configuration{})
	must(t, err)
	t.Cleanup(func() { _ = pc.Close() })
	pc.OnTrack(onTrack)
	if track != nil {
		_, err = pc.AddTrack(track)
	} else {
		_, err = pc.AddTransceiverFromKind(webrtc.RTPCodecTypeAudio, webrtc.RTPTransceiverInit{Direction: webrtc.RTPTransceiverDirectionRecvonly})
	}
	must(t, err)
	offer, err := pc.CreateOffer(nil)
	gathered := webrtc.GatheringCompletePromise(pc)
	must(t, err, pc.SetLocalDescription(offer))
	<-gathered
	text := strings.Replace(pc.LocalDescription().SDP, "KLMS/48000/2", "KLMS/48000/2\r\na=fmtp:120 future=1", 1)
	response, err := http.Post(url, "application/sdp", strings.NewReader(text))
	must(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK || strings.Contains(string(answer), "future") {
		t.Fatalf("%s: %s", response.Status, answer)
	}
	must(t, err, pc.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeAnswer, SDP: string(answer)}))
}

// subscribe decodes two seconds, and then gives their payload rate.
func subscribe(t *testing.T, url string) <-chan float64 {
	const frames = 100
	kbps := make(chan float64, 1)
	join(t, url, nil, func(track *webrtc.TrackRemote, _ *webrtc.RTPReceiver) {
		defer close(kbps)
		var depacketizer rtpcodec.SampleDepacketizer
		decoder, pcm, bytes := codec.NewDecoder(), make([]int16, codec.FrameSamples), 0
		for range frames {
			packet, _, err := track.ReadRTP()
			if err != nil {
				return
			}
			if frame, err := depacketizer.Unmarshal(packet.Payload); err != nil || decoder.Decode(pcm, frame) != nil {
				return
			}
			bytes += len(packet.Payload)
		}
		kbps <- float64(bytes) * 8 / (frames * 20)
	})
	return kbps
}

func TestTwoSubscribersGetDifferentRates(t *testing.T) {
	server := httptest.NewServer(newSFU(loopback()))
	defer server.Close()
	whole, capped := subscribe(t, server.URL+"/subscribe"), subscribe(t, server.URL+"/subscribe?kbps=20")
	track, err := pionv3.NewSampleTrack("voice", "publisher")
	must(t, err)
	join(t, server.URL+"/publish", track, nil)

	encoder, pcm := codec.NewEncoder(codec.EncoderOptions{}), make([]int16, codec.FrameSamples)
	for start, tick := time.Now(), time.Tick(codec.FrameDuration); len(whole)+len(capped) < 2; <-tick {
		if time.Since(start) > 30*time.Second {
			t.Fatal("a subscriber got no audio that decodes")
		}
		for i := range pcm {
			pcm[i] = int16(i%80*100 + rand.N(1000) - 4500) // a buzz at 200 Hz
		}
		frame, err := encoder.Encode(nil, pcm)
		must(t, err, track.WriteSample(media.Sample{Data: frame, Duration: codec.FrameDuration}))
	}
	high, low := <-whole, <-capped
	t.Logf("%.1f and %.1f kbit/s", high, low)
	if low > 21 || high < 1.5*low {
		t.Fail()
	}
}
