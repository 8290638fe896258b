package abwe_test

import (
	"fmt"
	"log"

	"github.com/klms-voice/klms/codec/reference/abwe"
)

// One second at 8 kHz becomes one at 16 kHz.
func Example() {
	low := make([]float64, 8000)
	for i := range low {
		low[i] = float64(i%40*200 - 4000)
	}
	model, err := abwe.Trained()
	if err != nil {
		log.Fatal(err)
	}
	frames := model.Estimate(low)
	fmt.Println(len(frames), "frames,", len(abwe.Synthesize(low, frames)), "samples")
	// Output: 50 frames, 16000 samples
}
