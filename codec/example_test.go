package codec_test

import (
	"fmt"
	"log"

	"github.com/klms-voice/klms/codec"
)

// One encoding serves listeners at different rates.
func Example() {
	pcm := make([]int16, codec.FrameSamples) // 20 ms from the microphone

	frame, err := codec.NewEncoder(codec.EncoderOptions{}).Encode(nil, pcm)
	if err != nil {
		log.Fatal(err)
	}
	for _, layers := range []int{codec.CoreLayers, codec.SideLayers} {
		decoder := codec.NewDecoder()
		if err := decoder.Decode(pcm, codec.Truncate(frame, layers)); err != nil {
			log.Fatal(err)
		}
		fmt.Println(layers, "layers, high band estimated:", decoder.HighBand() == codec.HighBandEstimated)
	}
	// Output:
	// 1 layers, high band estimated: true
	// 2 layers, high band estimated: false
}
