package lowband

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/klms-voice/klms/codec/internal/entropy"
	"github.com/klms-voice/klms/codec/internal/qmf"
	"github.com/klms-voice/klms/internal/testsignal"
)

// The encoder takes its state from the search's best path, and never decodes.
// A listener must still arrive at the same bits.
func TestEncoderStaysInStepWithADecoder(t *testing.T) {
	var (
		splitter qmf.Bank
		encoder  Encoder
		decoder  Decoder
		coder    entropy.Coder
		seen     [kinds]int
	)
	random, n := rand.New(rand.NewPCG(1, 1)), 0
	for pcm := range slices.Chunk(testsignal.Speech(1, 20*time.Second), 2*frameSamples) {
		var low, high, want, got qmf.Band
		if n%100 > 95 {
			clear(pcm)
		}
		splitter.Split(&low, &high, (*[2 * frameSamples]int16)(pcm))
		encoder.Push(&low)
		var sent, received Frame
		for range 1 + random.IntN(2) { // a choice that is not accepted leaves no trace
			encoder.Choose(&sent, Target{LogStep: encoder.Masking(9) - 4 + 4*random.Float32(), Backward: n/50%3 == 2})
		}
		encoder.Accept(&want, &sent)
		coder.StartWriting()
		sent.Code(&coder)
		coder.StartReading(slices.Clone(coder.Finish()))
		received.Code(&coder)
		received.Predict()
		if decoder.Decode(&got, &received); got != want {
			t.Fatalf("frame %d, of kind %d, differs", n, sent.Kind)
		}
		seen[sent.Kind]++
		n++
	}
	if slices.Contains(seen[:], 0) {
		t.Errorf("frames of each kind: %v", seen)
	}
}
