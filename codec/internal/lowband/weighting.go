package lowband

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/lpc"
)

// weightingOrder is the length of the weighting filter after its leading 1.
const weightingOrder = 16

// A weighting is the impulse response of W(z). The encoder minimizes the error
// as heard through it, so the coding noise takes the shape of 1/W(z): under
// the formants, and low where the ear resolves finely.
type weighting [weightingOrder + 1]float32

// emphasis is the fixed part of W(z). It has minimum phase, and against 2 kHz
// it lifts what is below 450 Hz by about 12 dB, 750 Hz by 4 dB, and 4 kHz by -2 dB.
var emphasis = weighting{
	1, 0.557, 0.454, 0.424, 0.345, 0.269, 0.185, 0.116, 0.058, 0.018, -0.012, -0.030, -0.040, -0.039, -0.031, -0.018, -0.006,
}

// backwardEmphasis is gentler: KLMS alone predicts too little to pay for more.
var backwardEmphasis = func() (w weighting) {
	for i, tap := range &emphasis {
		w[i] = tap * dsp.Exp2(-0.2*float32(i))
	}
	return w
}()

// under returns w times A(z/gamma).
func (w *weighting) under(p *lpc.Predictor, gamma float32) (product weighting) {
	var padded [lpc.Order + len(w)]float32
	copy(padded[lpc.Order:], w[:])
	zeros := p.Widened(gamma)
	zeros.Residual(product[:], padded[:])
	return product
}

// weightingFor is A(z/0.86)/A(z/0.3) times the emphasis.
func weightingFor(p *lpc.Predictor) weighting {
	w, poles := emphasis.under(p, 0.86), p.Widened(0.3)
	var silence [lpc.Order]float32
	poles.Continue(w[:], silence[:], w[:])
	return w
}

// weighting is the filter as far as the frame's own bytes tell it.
func (f *Frame) weighting() weighting {
	if f.Kind == Backward {
		return backwardEmphasis
	}
	return weightingFor(&f.Predictor)
}
