package adapt_test

import (
	"fmt"
	"log"

	"github.com/pion/interceptor"
	"github.com/pion/rtp"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/rtpcodec"
	"github.com/klms-voice/klms/rtpcodec/adapt"
)

// One packet, written to two subscribers. A program gives the registry to webrtc.NewAPI,
// which does the building and the binding.
func Example() {
	registry := new(interceptor.Registry)
	adapter, err := adapt.Register(registry)
	if err != nil {
		log.Fatal(err)
	}
	wire := interceptor.RTPWriterFunc(func(header *rtp.Header, payload []byte, _ interceptor.Attributes) (int, error) {
		frame, err := new(rtpcodec.SampleDepacketizer).Unmarshal(payload)
		fmt.Println("subscriber", header.SSRC, "gets", codec.Layers(frame), "of", codec.MaxLayers, "layers")
		return len(payload), err
	})
	pcm := make([]int16, codec.FrameSamples)
	for i := range pcm {
		pcm[i] = int16(i%80*100 - 4000)
	}
	frame, _ := codec.NewEncoder(codec.EncoderOptions{}).Encode(nil, pcm)
	payload := rtpcodec.Payloader{}.Payload(1200, frame)[0]

	for ssrc, kbps := range []float64{0, 1} {
		connection, _ := registry.Build("")
		track := connection.BindLocalStream(&interceptor.StreamInfo{SSRC: uint32(ssrc), MimeType: rtpcodec.MimeType}, wire)
		_ = adapter.SetCap(uint32(ssrc), kbps)
		_, _ = track.Write(&rtp.Header{SSRC: uint32(ssrc)}, payload, nil)
	}
	// Output:
	// subscriber 0 gets 16 of 16 layers
	// subscriber 1 gets 1 of 16 layers
}
