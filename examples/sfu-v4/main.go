// Command sfu-v4 is a minimal SFU on pion v4: one publisher, any number of subscribers.
// It writes the same packet to them all, and each gets the layers that its link carries.
//
//	POST /publish             an SDP offer in, the answer out
//	POST /subscribe?kbps=24   the same; kbps is an optional cap
package main

import (
	"io"
	"log"
	"net/http"
	"strconv"

	"github.com/pion/interceptor"
	"github.com/pion/webrtc/v4"

	"github.com/klms-voice/klms/rtpcodec"
	"github.com/klms-voice/klms/rtpcodec/adapt"
)

var klms = webrtc.RTPCodecParameters{
	RTPCodecCapability: webrtc.RTPCodecCapability{MimeType: rtpcodec.MimeType, ClockRate: rtpcodec.ClockRate, Channels: 2},
	PayloadType:        120,
}

type sfu struct {
	api     *webrtc.API
	adapter *adapt.Adapter
	track   *webrtc.TrackLocalStaticRTP
}

func main() {
	s := newSFU(webrtc.SettingEngine{})
	log.Println("listening on http://localhost:8000")
	log.Fatal(http.ListenAndServe("localhost:8000", s))
}

func newSFU(settings webrtc.SettingEngine) *sfu {
	engine, registry := new(webrtc.MediaEngine), new(interceptor.Registry)
	check(engine.RegisterCodec(klms, webrtc.RTPCodecTypeAudio))
	check(webrtc.RegisterDefaultInterceptors(engine, registry))
	adapter, err := adapt.Register(registry)
	check(err)
	track, err := webrtc.NewTrackLocalStaticRTP(klms.RTPCodecCapability, "voice", "sfu")
	check(err)
	api := webrtc.NewAPI(webrtc.WithMediaEngine(engine), webrtc.WithInterceptorRegistry(registry), webrtc.WithSettingEngine(settings))
	return &sfu{api, adapter, track}
}

func (s *sfu) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	pc, err := s.api.NewPeerConnection(webrtc.Configuration{})
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	pc.OnConnectionStateChange(func(state webrtc.PeerConnectionState) {
		if state == webrtc.PeerConnectionStateFailed {
			_ = pc.Close()
		}
	})
	join := s.subscribe
	if r.URL.Path == "/publish" {
		join = s.publish
	}
	if err := join(pc, r); err != nil {
		_ = pc.Close()
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	_, _ = io.WriteString(w, pc.LocalDescription().SDP)
}

func (s *sfu) publish(pc *webrtc.PeerConnection, r *http.Request) error {
	pc.OnTrack(func(remote *webrtc.TrackRemote, _ *webrtc.RTPReceiver) {
		for packet, _, err := remote.ReadRTP(); err == nil; packet, _, err = remote.ReadRTP() {
			_ = s.track.WriteRTP(packet) // an error is one subscriber's, and must not stop the others
		}
	})
	return answer(pc, r)
}

func (s *sfu) subscribe(pc *webrtc.PeerConnection, r *http.Request) error {
	sender, err := pc.AddTrack(s.track)
	if err != nil {
		return err
	}
	if err := answer(pc, r); err != nil {
		return err
	}
	go func() { // interceptors see only the RTCP that is read
		for err := error(nil); err == nil; {
			_, _, err = sender.ReadRTCP()
		}
	}()
	kbps, _ := strconv.ParseFloat(r.URL.Query().Get("kbps"), 64) // 0 is no cap
	return s.adapter.SetCap(uint32(sender.GetParameters().Encodings[0].SSRC), kbps)
}

func answer(pc *webrtc.PeerConnection, r *http.Request) error {
	offer, err := io.ReadAll(io.LimitReader(r.Body, 64<<10))
	if err != nil {
		return err
	}
	if err := pc.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeOffer, SDP: adapt.Prefer(string(offer))}); err != nil {
		return err
	}
	answer, err := pc.CreateAnswer(nil)
	if err != nil {
		return err
	}
	gathered := webrtc.GatheringCompletePromise(pc)
	if err := pc.SetLocalDescription(answer); err != nil {
		return err
	}
	<-gathered
	return nil
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
