// Package reference holds the systems of Alipoor and Savoji's "Wide-band speech
// coding using kernel methods and bandwidth extension based on parametric
// stereo", written to be read and measured, not for calls. The package abwe
// below it holds those of the second paper.
//
// Each system takes a whole recording and returns what its decoder would play.
// Where the paper gives no value, ours was chosen on training speech.
// docs/papers.md has the results.
package reference

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/klms-voice/klms/internal/dsp"
)

// Order is P, the number of past samples that a predictor sees.
const Order = 10

// peak is where a recording's largest sample is put. The kernel is not
// homogeneous, so the level sets the weight of its quadratic term.
const peak = 0.6

// NewNLMS returns the linear predictor as the tables run it.
func NewNLMS() *NLMS {
	return &NLMS{Adaptation: Adaptation{Step: 0.035, Forgetting: 0.99, Floor: 1e-6}}
}

// NewKLMS returns the kernel predictor as the tables run it.
func NewKLMS() *KLMS {
	return &KLMS{Adaptation: Adaptation{Step: 0.05, Forgetting: 0.98, Floor: 1e-6}, MinDistance: 0.04, MinError: 0.005}
}

// Narrowband halves the rate of 16 kHz speech as the paper does: behind a
// filter of order 20, and to 16 bits.
func Narrowband(speech []float64) []float64 {
	return dsp.Floats(dsp.PCM(dsp.Filter(speech, dsp.LowPass(4000, 21), 2)))
}

// ADPCM codes 8 kHz speech at 3 to 6 bits a sample, with a backward predictor:
// it sees only what the decoder has, so nothing but the error is sent.
func ADPCM(speech []float64, bits int, predictor Predictor) []float64 {
	scale := max(floats.Norm(speech, math.Inf(1)), 1e-9) / peak
	q := newQuantizer(bits)
	past, decoded := make([]float64, Order), make([]float64, len(speech))
	for i, sample := range speech {
		prediction := predictor.Predict(past)
		err := q.quantize(sample/scale - prediction)
		predictor.Update(err)
		copy(past[1:], past)
		past[0] = min(max(prediction+err, -peak), peak)
		decoded[i] = past[0] * scale
	}
	return decoded
}

const (
	minStep = 1e-5
	shrink  = 0.92 // the step's multiplier after an inner level
)

// A quantizer is Jayant's: uniform and mid-rise, with a step that shrinks after
// an inner level and grows after an outer one.
type quantizer struct {
	levels float64 // on each side of zero
	knee   float64 // the share of the range that is inner
	growth float64 // the multiplier rises from 1 at the knee to this at the edge
	step   float64
}

// newQuantizer follows Jayant in that more bits call for a faster attack.
func newQuantizer(bits int) quantizer {
	return map[int]quantizer{
		3: {4, 0.45, 2, minStep},
		4: {8, 0.42, 2.4, minStep},
		5: {16, 0.32, 3.3, minStep},
		6: {32, 0.25, 3.6, minStep},
	}[bits]
}

func (q *quantizer) quantize(x float64) float64 {
	level := min(math.Floor(math.Abs(x)/q.step), q.levels-1) + 0.5
	quantized := math.Copysign(level*q.step, x)
	multiplier := shrink
	if outer := level/q.levels - q.knee; outer > 0 {
		multiplier = 1 + (q.growth-1)*outer/(1-q.knee)
	}
	q.step = min(max(q.step*multiplier, minStep), peak/q.levels)
	return quantized
}
