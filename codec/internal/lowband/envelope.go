package lowband

import (
"fmt"
"math"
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
	gamma1 = tune.F("G1", 0.86)
	gamma2 = tune.F("G2", 0.3)
	bshape = tune.F("BSHAPE", 2)
	bgamma = tune.F("BGAMMA", 0.5)
	btilt1 = tune.F("BT1", -0.2)
	noiseOff = tune.F("NOFF", -0.3)
	pitchShare = tune.F("PSHARE", 0.8)
)

var emphasis = func() (w weighting) {
	// minimum phase from knots in dB
	fs := []float64{0, 200, 450, 750, 1200, 2000, 3000, 4000}
	def := []float32{tune.F("K0", 12), tune.F("K1", 12), tune.F("K2", 10.5), tune.F("K3", 4), tune.F("K4", 1), 0, tune.F("K6", -1), tune.F("K7", -2)}
	var c [weightingOrder + 1]float64
	for i := range 400 {
		f := (float64(i) + 0.5) * 10
		k := 0
		for fs[k+1] < f { k++ }
		a, b := float64(tune.F(fmt.Sprint("K", k), def[k])), float64(tune.F(fmt.Sprint("K", k+1), def[k+1]))
		db := a + (b-a)*(f-fs[k])/(fs[k+1]-fs[k])
		for n := range c { c[n] += 2 * db / 8.686 * math.Cos(math.Pi*f/4000*float64(n)) / 400 }
	}
	w[0] = 1
	for n := 1; n < len(w); n++ {
		for k := 1; k <= n; k++ { w[n] += float32(float64(k) / float64(n) * c[k] * float64(w[n-k])) }
	}
	if tune.I("SHOWW", 0) == 1 { fmt.Println(w) }
	return w
}()

// weighting is A(z/γ₁)/A(z/γ₂) times the fixed emphasis.
func (f *Frame) weighting(p *lpc.Predictor) (w weighting) {
	zeros, poles := p.Widened(gamma1), p.Widened(gamma2)
	var padded [lpc.Order + len(w)]float32
	copy(padded[lpc.Order:], emphasis[:])
	if f.Kind == Backward { for i := range w { w[i] = emphasis[i] * dsp.Exp2(btilt1*float32(i)) }; return w }
	zeros.Residual(w[:], padded[:])
	poles.Continue(w[:], padded[:lpc.Order], w[:])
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
			power, gain := dsp.Exp2(2*f.LogExcitation(s)-1), f.PitchGain(s)
			excitation += power
			residual += power / (1 - float32(pitchShare*float32(gain*gain)))
			noise += dsp.Exp2(2*(f.logSubframeStep(s)+noiseOff) - 1)
		}
		if f.Kind == Backward {
			for g := range signalShape { signalShape[g] = dsp.Exp2(bshape * max(float32(6-g), 0) / 6 * max(f.logVolume()-f.LogExcitation(2*b), 0)) }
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

var lowFill, fillPow = tune.F("FILL", -1.5), tune.F("FILLP", 2)

// Fill is the level of the noise that stands in for what the pulses left out.
func (e *Envelope) Fill() (fill mdct.Levels) {
	for b := range fill {
		for g := range fill[b] {
			fill[b][g] = e.Error[b][g] + lowFill + float32(fillPow*dsp.Log2(e.Uncoded[b][g]))
		}
	}
	return fill
}
