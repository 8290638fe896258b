package lowband

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/lpc"
)

// WindowSamples is how much of the input the linear predictor is fitted to.
const WindowSamples = 200

// window rises slowly and falls fast, as there is no look-ahead.
var window = func() (w [WindowSamples]float32) {
	const rise, fall = 70, 16
	for i := range w {
		edge := min(float32(i+1)/rise, float32(WindowSamples-i)/fall, 1)
		w[i] = dsp.CosPi((1 - edge) / 2)
	}
	return w
}()

// lagWindow is a Gaussian, which smooths the spectrum by about 30 Hz.
var lagWindow = func() (w [16]float32) {
	for lag := range w {
		w[lag] = dsp.Exp2(-0.0004 * float32(lag*lag))
	}
	return w
}()

// FitSpectrum returns the linear predictor for the frame at the end of input.
func FitSpectrum(input *[WindowSamples]float32) lpc.LSF {
	var windowed [WindowSamples + len(lagWindow)]float32
	dsp.Multiply(windowed[:WindowSamples], input[:], window[:])
	var autocorrelation [len(lagWindow)]float32
	dsp.Combine(autocorrelation[:], windowed[:WindowSamples], windowed[:], 1)
	// A noise floor and a slight smoothing of the spectrum keep pure tones and
	// digital silence well conditioned.
	autocorrelation[0] += float32(autocorrelation[0]*2e-5) + 1
	dsp.Multiply(autocorrelation[:], autocorrelation[:], lagWindow[:])
	p := lpc.Fit(autocorrelation[:])
	return p.LSF()
}

// logRMS is log2 of the RMS of x.
func logRMS(x []float32) float32 { return float32(0.5 * dsp.Log2(dsp.Energy(x)/float32(len(x))+1e-3)) }
