package mdct

import (
	"testing"

	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/qmf"
)

func TestTransformInvertsAfterItsDelay(t *testing.T) {
	var analyzer Analyzer
	var synthesizer Synthesizer
	var noise dsp.Noise
	var input, output []float32
	for range 4 {
		samples := *noise.Draw()
		var spectrum Spectrum
		input = append(input, samples[:]...)
		analyzer.Transform(&spectrum, &samples)
		synthesizer.Transform(&samples, &spectrum)
		output = append(output, samples[:]...)
	}
	for n, x := range output[Overlap:] {
		if dsp.Abs(x-input[n]) > 1e-4 {
			t.Fatalf("sample %d is %v, want %v", n, x, input[n])
		}
	}
}

func TestAToneFallsIntoItsBins(t *testing.T) {
	var samples qmf.Band
	for n := range samples {
		samples[n] = dsp.CosPi(float32(n) * 1000 / 4000)
	}
	var spectrum Spectrum
	new(Analyzer).Transform(&spectrum, &samples)
	if near, all := dsp.Energy(spectrum.Block(1)[16:24]), dsp.Energy(spectrum.Block(1)[:]); near < 0.98*all {
		t.Errorf("%.3f of a 1 kHz tone lies within 200 Hz of it", near/all)
	}
}
