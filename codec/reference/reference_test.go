package reference

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/klms-voice/klms/internal/dsp"
	"github.com/klms-voice/klms/internal/testsignal"
)

func speech() []float64 { return dsp.Floats(testsignal.Speech(1, time.Second)) }

func TestKLMSByHand(t *testing.T) {
	p := KLMS{Adaptation: Adaptation{Step: 0.5, Forgetting: 0.75, Variance: 2}}
	p.Predict([]float64{1, 2})
	p.Update(3) // K(x,x) = 30, so σ² = 9 and the weight is 1/6
	if got := p.Predict([]float64{1, 1}); math.Abs(got-2) > 1e-12 {
		t.Errorf("got %v, want (3 + 9)/6", got)
	}
}

func TestOnlyTheKernelLearnsAProduct(t *testing.T) {
	adaptation := Adaptation{Step: 0.3, Forgetting: 0.9, Variance: 1}
	remaining := func(p Predictor) float64 {
		random := rand.New(rand.NewPCG(1, 1))
		var power float64
		for range 1000 {
			x := []float64{2*random.Float64() - 1, 2*random.Float64() - 1}
			err := 0.5*x[0] + x[0]*x[1] - p.Predict(x)
			p.Update(err)
			power += (err*err - power) / 50
		}
		return power
	}
	if linear, kernel := remaining(&NLMS{Adaptation: adaptation}), remaining(&KLMS{Adaptation: adaptation}); linear < 0.05 || linear > 0.17 || kernel > 1e-6 {
		t.Errorf("the error's power is %g with NLMS and %g with KLMS; the product's is 0.11", linear, kernel)
	}
}

func TestNoveltyNeedsDistanceAndError(t *testing.T) {
	p := KLMS{Adaptation: Adaptation{Step: 0.1}, MinDistance: 1, MinError: 0.5}
	for _, c := range []struct {
		x, err  float64
		entries int
	}{{1, 1, 1}, {1.9, 1, 1}, {3, -0.4, 1}, {3, -0.6, 2}} {
		p.Predict([]float64{c.x})
		if p.Update(c.err); p.Entries() != c.entries {
			t.Errorf("%+v: %d entries", c, p.Entries())
		}
	}
}

func TestEachBitAddsSNR(t *testing.T) {
	x := dsp.LowBand(speech(), 4000)
	for name, create := range map[string]func() Predictor{
		"NLMS": func() Predictor { return NewNLMS() },
		"KLMS": func() Predictor { return NewKLMS() },
	} {
		below := dsp.SNR(x, ADPCM(x, 3, &NLMS{Adaptation: Adaptation{Floor: 1}})) // which never predicts
		for bits := 3; bits <= 6; bits++ {
			snr := dsp.SNR(x, ADPCM(x, bits, create()))
			if !(snr > below+2.5) {
				t.Errorf("%s at %d bits: %.1f dB after %.1f", name, bits, snr, below)
			}
			below = snr
		}
	}
}

func TestWaveletReconstructs(t *testing.T) {
	for _, samples := range []int{1000, 1001} {
		x := speech()[2000:][:samples]
		low, high := Split(x)
		if snr := dsp.SNR(x, Merge(low, high, samples)); snr < 80 {
			t.Errorf("%d samples: %.0f dB", samples, snr)
		}
	}
}

func TestStereoCuesCarryLevelAndPhase(t *testing.T) {
	low, high := Split(speech())
	if level := dsp.Decibels(dsp.Energy(ParametricHighBand(low, high, CueRate)) / dsp.Energy(high)); math.Abs(level) > 2 {
		t.Errorf("the high band's level is off by %.1f dB", level)
	}
	// An inverted copy, 10 dB down, is wholly described by the three cues.
	for i := range high {
		high[i] = -low[i] / math.Sqrt(10)
	}
	if snr := dsp.SNR(high, ParametricHighBand(low, high, CueRate)); snr < 60 {
		t.Errorf("a coherent high band comes back at %.1f dB SNR", snr)
	}
}
