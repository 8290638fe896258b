// Package klms is the kernel least-mean-square predictor of Alipoor and
// Savoji, at constant cost.
//
// KLMS predicts from the last Order samples x as a sum over every earlier
// input x', each weighted by its prediction error:
//
//	prediction = Σ step · error'/power' · K(x', x),  K(x', x) = x'·x + (x'·x)²
//
// That kernel is an inner product of 65 features: the ten samples, their
// squares, and √2 times their products in pairs. Summing over x' first leaves
// one weight for each feature, so the growing dictionary is exactly a
// normalized LMS filter of fixed size. The weights kept here are those of the
// plain products, so the √2 appears squared, in their update.
package klms

import "github.com/klms-voice/klms/codec/internal/dsp"

const (
	// Order is the number of past samples in the kernel's input.
	Order = 10
	// MaxRun is the most samples that one Run takes.
	MaxRun = 160
)

// Settings says how a Filter adapts. The vector kernel reads its fields in this order.
type Settings struct {
	// Step is the learning rate μ.
	Step float32
	// Tracking is 1-α: the share of each new K(x, x) in the running power.
	Tracking float32
	// Floor is added to the power, so that near-silence teaches little.
	Floor float32
	// Quadratic scales the kernel's second term: 1 as published, 0 for a linear NLMS.
	Quadratic float32
	// Limit bounds the prediction, as a quadratic recursion can run away.
	Limit float32
}

// A Filter is the predictor of one signal. The zero value predicts nothing yet.
type Filter struct {
	// The 65 weights and the input, newest first, padded with zeros to whole
	// vectors. The kernels address them by position: see asmgen.
	weights    [14 * dsp.Lanes]float32
	past       [2 * dsp.Lanes]float32
	power      float32
	prediction float32
}

// Run replaces each miss by its sample: the prediction plus the miss. It learns from every one.
func (f *Filter) Run(misses []float32, s *Settings) {
	if !dsp.AVX2 {
		var o outlook
		for n, miss := range misses {
			o.set(f, s)
			f.follow(f, &o, miss, s)
			misses[n] = f.past[0]
		}
		return
	}
	var samples [Order + MaxRun]float32
	for age, x := range f.past[:Order] {
		samples[Order-1-age] = x
	}
	runAVX2(f, samples[:Order+copy(samples[Order:], misses)], s)
	copy(misses, samples[Order:])
}

func (s *Settings) kernel(dot float32) float32 { return dot + float32(float32(s.Quadratic*dot)*dot) }

// An outlook is all that a Filter knows before its next sample x0. The
// prediction after x0 then takes a few operations, and need not wait for the
// weights: it is a parabola in x0, plus the dictionary's term for the newest input.
type outlook struct {
	constant, linear, square float32
	// The inner product of the input with itself, and with its successor less x0's term.
	norm, overlap float32
	// The running power, and the gain of the update for each unit of error.
	power, rate float32
}

func (o *outlook) set(f *Filter, s *Settings) {
	foresee(o, f)
	kernel := s.kernel(o.norm)
	o.power = dsp.Mix(f.power, kernel, s.Tracking)
	// A sudden onset outruns the running power. Dividing by at least the step
	// times K(x, x) keeps the update from overshooting.
	o.rate = s.Step / (dsp.AtLeast(s.Step*kernel, o.power) + s.Floor)
}

// follow sets f to old, whose outlook is o, after a sample that its prediction missed by so much.
func (f *Filter) follow(old *Filter, o *outlook, miss float32, s *Settings) {
	x0, gain := old.prediction+miss, float32(miss*o.rate)
	known := o.constant + float32(x0*(o.linear+float32(o.square*x0)))
	newest := float32(gain * s.kernel(o.overlap+float32(old.past[0]*x0)))
	f.power, f.prediction = o.power, dsp.Clamp(known+newest, -s.Limit, s.Limit)
	f.learn(old, x0, gain, gain*s.Quadratic)
}

// Forget multiplies the weights by keep. Two filters that are fed alike
// thereby come to agree, whatever they heard before.
func (f *Filter) Forget(keep float32) {
	for i, w := range &f.weights {
		f.weights[i] = dsp.Flush(w * keep)
	}
	f.power = dsp.Flush(f.power)
}

// Rescale multiplies the remembered signal by ratio, for a change of its unit.
func (f *Filter) Rescale(ratio float32, s *Settings) {
	for i, x := range f.past[:Order] {
		f.past[i] = dsp.Flush(dsp.Clamp(x*ratio, -s.Limit, s.Limit))
	}
	f.prediction = dsp.Flush(dsp.Clamp(f.prediction*ratio, -s.Limit, s.Limit))
}
