//go:build corpus

package score

import (
	"testing"
	"time"

	"github.com/klms-voice/klms/internal/dsp"
)

func TestPESQOfKnownSystems(t *testing.T) {
	clips, err := Corpus("dev")
	if err != nil {
		t.Fatal(err)
	}
	scorer, err := NewScorer()
	if err != nil {
		t.Fatal(err)
	}
	defer scorer.Close()

	const gap = 300 * time.Millisecond
	late := append(make([]int16, 1234), Join(clips[:4], gap)...)
	scores, err := scorer.Stream(clips[:4], gap, late, time.Second)
	if err != nil {
		t.Fatal(err)
	}
	near(t, "PESQ of a late copy", Mean(scores).PESQ, 4.644, 0.001)

	scores, err = scorer.Clips(clips, func(_ int, clip Clip) ([]int16, error) {
		return dsp.PCM(dsp.Filter(dsp.Floats(clip.PCM), dsp.LowPass(4000, 255), 1)), nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if mean := Mean(scores); mean.PESQ > 4 || mean.LSD < 20 || mean.LowBandSNR < 60 {
		t.Error("a 4 kHz low-pass should cost PESQ and LSD, and no SNR:", mean)
	}

	if _, err := scorer.PESQ(make([]int16, 100), make([]int16, 100)); err == nil {
		t.Error("100 samples of silence got a score")
	}
}
