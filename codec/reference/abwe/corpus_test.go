//go:build corpus

package abwe

import (
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/klms-voice/klms/bench/score"
	"github.com/klms-voice/klms/internal/dsp"
)

// The model is stale if the features change without a new training.
func TestTheShippedModelKeepsItsLSD(t *testing.T) {
	clips, err := score.Corpus("dev")
	if err != nil {
		t.Fatal(err)
	}
	model, err := Trained()
	if err != nil {
		t.Fatal(err)
	}
	distances, _ := score.Map(clips, func(_ int, clip score.Clip) (float64, error) {
		low, _ := Analyze(dsp.Floats(clip.PCM))
		return score.HighBandLSD(clip.PCM, dsp.PCM(Synthesize(low, Smooth(model.Estimate(low))))), nil
	})
	if lsd := stat.Mean(distances, nil); !(lsd < 10.5) {
		t.Errorf("LSD %.2f dB", lsd)
	}
}
