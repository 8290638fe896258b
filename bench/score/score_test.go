package score

import (
	"math"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/klms-voice/klms/internal/dsp"
	"github.com/klms-voice/klms/internal/testsignal"
)

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %.3f, want %.3f ± %g", what, got, want, tolerance)
	}
}

func TestMeasuresOfAKnownGain(t *testing.T) {
	original := testsignal.Speech(1, 2*time.Second)
	doubled := dsp.Floats(original)
	floats.Scale(2, doubled)
	near(t, "SNR", LowBandSNR(original, dsp.PCM(doubled)), 0, 0.01)
	near(t, "LSD", HighBandLSD(original, dsp.PCM(doubled)), 6.02, 0.02)
	near(t, "level", LevelDifference(original, dsp.PCM(doubled)), 6.02, 0.01)
}

func TestEachMeasureSeesOnlyItsBand(t *testing.T) {
	original := testsignal.Speech(2, 2*time.Second)
	withTone := func(hz float64) []int16 {
		x := dsp.Floats(original)
		for i := range x {
			x[i] += 300 * math.Sin(2*math.Pi*hz*float64(i)/16000)
		}
		return dsp.PCM(x)
	}
	low, high := withTone(1000), withTone(5000)
	lowEnergy := 2 * dsp.Energy(dsp.LowBand(dsp.Floats(original), lowBandHz))
	near(t, "SNR with a low tone", LowBandSNR(original, low), dsp.Decibels(lowEnergy/(300*300/2*float64(len(low)))), 0.05)
	near(t, "LSD with a low tone", HighBandLSD(original, low), 0, 0.1)
	if snr, lsd := LowBandSNR(original, high), HighBandLSD(original, high); snr < 60 || lsd < 3 {
		t.Errorf("a high tone gives SNR %.1f dB and LSD %.1f dB", snr, lsd)
	}
}

func TestActiveFrames(t *testing.T) {
	var pcm []int16
	for _, amplitude := range []int16{10000, 0, 330, 300} {
		pcm = append(pcm, slices.Repeat([]int16{amplitude}, frameSamples)...)
	}
	if got := ActiveFrames(pcm); !slices.Equal(got, []int{0, 2}) {
		t.Errorf("got %v", got)
	}
}

func TestAlignFindsEarlyAndLateSpeech(t *testing.T) {
	original := testsignal.Speech(3, time.Second)
	recording := slices.Concat(testsignal.Speech(4, time.Second), original)
	for _, start := range []int{13000, 16000, 19999} {
		if !slices.Equal(Align(original, recording, start, 4000), original) {
			t.Errorf("not found from %d", start)
		}
	}
}
