package qmf

import (
	"math"
	"testing"
)

// through returns, in dB against a tone, what a split and a join add to it and what is left of it.
func through(hz float64, keepHigh bool) (added, left float64) {
	tone := func(n int) float64 { return 30000 * math.Sin(2*math.Pi*hz*float64(n)/16000) }
	var splitter, joiner Bank
	var pcm [2 * BandSamples]int16
	for frame := range 2 {
		for n := range pcm {
			pcm[n] = int16(math.Round(tone(frame*len(pcm) + n)))
		}
		var low, high Band
		splitter.Split(&low, &high, &pcm)
		if !keepHigh {
			high = Band{}
		}
		joiner.Join(&pcm, &low, &high)
	}
	for n, x := range pcm {
		added += math.Pow(float64(x)-tone(len(pcm)+n-Delay), 2)
		left += float64(x) * float64(x)
	}
	const energy = 30000 * 30000 * BandSamples
	return 10 * math.Log10(added/energy), 10 * math.Log10(left/energy)
}

func TestBandsJoinAgainAndStayApart(t *testing.T) {
	for hz := 50.0; hz < 8000; hz += 75 {
		if added, _ := through(hz, true); added > -55 {
			t.Errorf("%v Hz comes back with an error of %.1f dB", hz, added)
		}
		if added, left := through(hz, false); hz < 3400 && added > -50 || hz > 4600 && left > -50 {
			t.Errorf("%v Hz in the low band alone: error %.1f dB, level %.1f dB", hz, added, left)
		}
	}
}
