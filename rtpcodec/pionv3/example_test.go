package pionv3_test

import (
	"fmt"
	"log"
	"regexp"

	"github.com/pion/interceptor"
	"github.com/pion/webrtc/v3"

	"github.com/klms-voice/klms/rtpcodec/pionv3"
)

func Example() {
	engine, registry := new(webrtc.MediaEngine), new(interceptor.Registry)
	if _, err := pionv3.Register(engine, registry); err != nil {
		log.Fatal(err)
	}
	api := webrtc.NewAPI(webrtc.WithMediaEngine(engine), webrtc.WithInterceptorRegistry(registry))
	pc, err := api.NewPeerConnection(webrtc.Configuration{})
	if err != nil {
		log.Fatal(err)
	}
	track, _ := pionv3.NewSampleTrack("voice", "example")
	_, _ = pc.AddTrack(track)
	offer, _ := pc.CreateOffer(nil)
	fmt.Println(regexp.MustCompile(`a=rtpmap:\S+ \S+`).FindString(offer.SDP))
	_ = pc.Close()
	// Output: a=rtpmap:120 KLMS/48000/2
}
