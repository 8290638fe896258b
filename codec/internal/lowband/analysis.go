package lowband

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/lpc"
	"github.com/klms-voice/klms/codec/internal/tune"
)

// WindowSamples is how much of the input the linear predictor is fitted to.
const WindowSamples = 240

var winLen, winRise, winFall = tune.I("WLEN", 200), tune.I("WRISE", 70), tune.I("WFALL", 16)
var lagWin = tune.F("LAGWIN", 0.0004)
var burg = tune.I("BURG", 0)

// window rises slowly and falls fast, as there is no look-ahead.
var window = func() (w [WindowSamples]float32) {
	for i := range winLen {
		edge := min(float32(i+1)/float32(winRise), float32(winLen-i)/float32(winFall), 1)
		w[WindowSamples-winLen+i] = dsp.CosPi((1 - edge) / 2)
	}
	return w
}()

// FitSpectrum returns the linear predictor for the frame at the end of input.
func FitSpectrum(input *[WindowSamples]float32) lpc.LSF {
	var windowed [WindowSamples + 16]float32
	for i, x := range input {
		windowed[i] = x * window[i]
	}
	var autocorrelation [16]float32
	dsp.Combine(autocorrelation[:], windowed[:WindowSamples], windowed[:], 1)
	// A noise floor and a slight smoothing of the spectrum keep pure tones and
	// digital silence well conditioned.
	autocorrelation[0] += float32(autocorrelation[0]*2e-5) + 1
	for lag := range autocorrelation {
		autocorrelation[lag] *= dsp.Exp2(-lagWin * float32(lag*lag))
	}
	p := lpc.Fit(autocorrelation[:])
	return p.LSF()
}

// logRMS is log2 of the RMS of x.
func logRMS(x []float32) float32 { return float32(0.5 * dsp.Log2(dsp.Energy(x)/float32(len(x))+1e-3)) }
