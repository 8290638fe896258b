package lowband

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/lpc"
	"github.com/klms-voice/klms/codec/internal/mdct"
	"github.com/klms-voice/klms/codec/internal/tune"
)

// weightingOrder is the length of the weighting filter after its leading 1.
const weightingOrder = 16

// A weighting is the impulse response of W(z). The encoder minimizes the error
// as heard through it, so the coding noise takes the shape of 1/W(z): under
// the formants, and low where the ear resolves finely.
type weighting [weightingOrder + 1]float32

var (
	gamma1 = tune.F("G1", 0.85)
	gamma2 = tune.F("G2", 0.3)
	tilt1  = tune.F("T1", 0.3)
	tilt2  = tune.F("T2", 0)
	btilt1 = tune.F("BT1", 0)
	noiseOff = tune.F("NOFF", -0.3)
	pitchShare = tune.F("PSHARE", 0.8)
)

// weighting is A(z/γ₁)/A(z/γ₂) times a fixed tilt.
func (f *Frame) weighting(p *lpc.Predictor) (w weighting) {
	if f.Kind == Backward {
		return weighting{1, btilt1}
	}
	zeros, poles := p.Widened(gamma1), p.Widened(gamma2)
	var response [lpc.Order + len(w)]float32
	numerator := zeros.ErrorFilter()
	copy(response[lpc.Order:], numerator[:])
	poles.Synthesize(response[:])
	dsp.Combine(w[:], []float32{tilt2, tilt1, 1}, response[lpc.Order-2:], 1)
	return w
}

// An Envelope is what a frame's own bytes say about its spectrum. Unlike the
// decoded signal it is the same after a loss, so later layers can be coded by it.
type Envelope struct {
	// Signal is the low band.
	Signal mdct.Levels
	// Error is what the core is expected to have missed.
	Error mdct.Levels
	// Uncoded is the share of Error, from 0 to 1, that is signal left out
	// rather than noise put in.
	Uncoded [mdct.Blocks][mdct.Groups]float32
}

// Envelope describes f, whose linear predictor is p.
func (f *Frame) Envelope(e *Envelope, p *lpc.Predictor) {
	a, w := p.ErrorFilter(), f.weighting(p)
	signalShape, noiseShape := inversePower(a[:]), inversePower(w[:])
	for b := range mdct.Blocks {
		var excitation, residual, noise float32
		for s := 2 * b; s < 2*b+2; s++ {
			power, gain := dsp.Exp2(2*f.logExcitation(s)-1), f.PitchGain(s)
			excitation += power
			residual += power / (1 - float32(pitchShare*float32(gain*gain)))
			noise += dsp.Exp2(2*(f.logSubframeStep(s)+noiseOff) - 1)
		}
		if f.Kind == Quiet {
			noise *= 1 << 20
		}
		for g := range mdct.Groups {
			fresh, ceiling := float32(excitation*signalShape[g]), float32(noise*noiseShape[g])
			e.Uncoded[b][g] = ceiling / (fresh + ceiling)
			e.Error[b][g] = 0.5 * dsp.Log2(fresh*e.Uncoded[b][g])
			e.Signal[b][g] = 0.5 * dsp.Log2(residual*signalShape[g])
		}
	}
}

// Responses are sampled twice in each group.
const responsePoints = 2 * mdct.Groups

var responseCosines = func() (m [(weightingOrder + 1) * responsePoints]float32) {
	for i := range m {
		lag, point := i/responsePoints, i%responsePoints
		m[i] = float32(min(lag+1, 2)) * dsp.CosPi(float32(lag*(2*point+1))/(2*responsePoints))
	}
	return m
}()

// inversePower is the mean of 1/|H|² over each group, for a filter H.
func inversePower(filter []float32) (shape [mdct.Groups]float32) {
	var padded [48]float32
	var autocorrelation [24]float32
	copy(padded[:], filter)
	dsp.Combine(autocorrelation[:], filter, padded[:], 1)
	var power [responsePoints]float32
	dsp.Combine(power[:], autocorrelation[:len(filter)], responseCosines[:], responsePoints)
	floor := float32(1e-6 * autocorrelation[0]) // rounding can leave a sharp peak negative
	for g := range shape {
		shape[g] = 0.5/(dsp.Abs(power[2*g])+floor) + 0.5/(dsp.Abs(power[2*g+1])+floor)
	}
	return shape
}

var lowFill, fillPow = tune.F("FILL", -0.5), tune.F("FILLP", 2)

// Fill is the level of the noise that stands in for what the pulses left out.
func (e *Envelope) Fill() (fill mdct.Levels) {
	for b := range fill {
		for g := range fill[b] {
			fill[b][g] = e.Error[b][g] + lowFill + float32(fillPow*dsp.Log2(e.Uncoded[b][g]))
		}
	}
	return fill
}
