package lpc

import (
	"math/rand/v2"
	"testing"

	"github.com/klms-voice/klms/codec/internal/dsp"
)

func TestFrequenciesSurviveARoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		want := Flat()
		for i := range want {
			want[i] += 0.06 * (random.Float32() - 0.5)
		}
		p := want.Predictor()
		for i, got := range p.LSF() {
			if dsp.Abs(got-want[i]) > 3e-4 {
				t.Fatalf("frequency %d of %v came back as %v", i, want, got)
			}
		}
	}
}

func TestFitFindsThePredictorThatMadeASignal(t *testing.T) {
	want := Predictor{1.2, -0.8, 0.1}
	var noise dsp.Noise
	excitation := make([]float32, 40000)
	for n := range excitation[Order:] {
		excitation[Order+n] = noise.Draw()[0]
	}
	signal := make([]float32, len(excitation))
	for n := Order; n+100 <= len(signal); n += 100 {
		want.Continue(signal[n:n+100], signal[:n], excitation[n:])
	}
	autocorrelation := make([]float32, Order+1)
	dsp.Combine(autocorrelation, signal[:len(signal)-Order], signal, 1)
	for i, got := range Fit(autocorrelation) {
		if dsp.Abs(got-want[i]) > 0.03 {
			t.Errorf("coefficient %d is %v, want %v", i, got, want[i])
		}
	}
	residual := make([]float32, 100)
	want.Residual(residual, signal)
	for n, got := range residual {
		if dsp.Abs(got-excitation[Order+n]) > 1e-4 {
			t.Fatalf("residual %d is %v, want %v", n, got, excitation[Order+n])
		}
	}
}
