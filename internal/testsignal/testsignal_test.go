package testsignal

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/klms-voice/klms/internal/dsp"
)

func dBFS(x []float64) float64 { return dsp.Decibels(dsp.Energy(x) / float64(len(x)) / (1 << 30)) }

func TestSpeechHasItsLevelHighBandAndPauses(t *testing.T) {
	for seed := range uint64(4) {
		x := dsp.Floats(Speech(seed, 6*time.Second))
		paused := 0
		for frame := range slices.Chunk(x, 320) {
			if dBFS(frame) < -65 {
				paused++
			}
		}
		if level, high := dBFS(x), dBFS(dsp.HighBand(x)); len(x) != 96000 || math.Abs(level+26) > 1.5 || high < -45 || paused < 30 {
			t.Errorf("seed %d: %d samples at %.1f dBFS, high band %.1f, %d paused frames", seed, len(x), level, high, paused)
		}
	}
}

func TestTheSeedDecides(t *testing.T) {
	short := Speech(1, time.Second)
	if !slices.Equal(short, Speech(1, 3*time.Second)[:len(short)]) || slices.Equal(short, Speech(2, time.Second)) {
		t.Error("the signal does not follow from its seed alone")
	}
}
