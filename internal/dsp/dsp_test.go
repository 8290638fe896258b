package dsp

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func noise(samples int) []float64 {
	random := rand.New(rand.NewPCG(1, 1))
	x := make([]float64, samples)
	for i := range x {
		x[i] = 1000 * random.NormFloat64()
	}
	return x
}

func TestSTFTInverts(t *testing.T) {
	for _, samples := range []int{1, 160, 1001} {
		x := noise(samples)
		if got := InverseSTFT(STFT(x, 160), samples); !floats.EqualApprox(got, x, 1e-9) {
			t.Errorf("%d samples changed", samples)
		}
	}
}

func TestBandsKeepTheirOwnTonesInPlace(t *testing.T) {
	for _, hz := range []float64{300, 3700, 4300, 7500} {
		x := make([]float64, 2000)
		for i := range x {
			x[i] = math.Sin(2 * math.Pi * hz * float64(i) / sampleRate)
		}
		own, other := FromLowBand(LowBand(x, 4000)), FromHighBand(HighBand(x))
		if hz > 4000 {
			own, other = other, own
		}
		if snr, leak := SNR(x[500:1500], own[500:1500]), Energy(other[500:1500]); snr < 60 || leak > 1e-4 {
			t.Errorf("%v Hz: SNR %.0f dB, and %g in the other band", hz, snr, leak)
		}
	}
}

func TestFitAllPoleFindsAKnownModel(t *testing.T) {
	x := noise(20000)
	for i := 2; i < len(x); i++ {
		x[i] += 1.2*x[i-1] - 0.7*x[i-2]
	}
	m := FitAllPole(x, 3)
	if !floats.EqualApprox(m.A, []float64{1, -1.2, 0.7, 0}, 0.03) || math.Abs(m.Level(0)-66) > 0.5 {
		t.Errorf("got %+v, with %.1f dB at 0 Hz", m, m.Level(0))
	}
}
