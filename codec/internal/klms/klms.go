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
	// Features is the number of weights.
	Features = Order + Order*(Order+1)/2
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
	// For each sample i, newest first: its own weight, then the weights of its
	// products with samples i and older.
	weights    [Features]float32
	past       [Order]float32
	power      float32
	prediction float32
}

// Prediction is the estimate of the next sample.
func (f *Filter) Prediction() float32 { return f.prediction }

// Step takes the next sample as the prediction plus miss, learns from the miss,
// and returns the sample.
func (f *Filter) Step(miss float32, s *Settings) float32 {
	var norm float32
	for _, x := range &f.past {
		norm += float32(x * x)
	}
	kernel := norm + float32(float32(s.Quadratic*norm)*norm)
	f.power = dsp.Mix(f.power, kernel, s.Tracking)
	// A sudden onset outruns the running power. Dividing by at least the step
	// times K(x, x) keeps the update from overshooting.
	power := float32(s.Step * kernel)
	if f.power > power {
		power = f.power
	}
	gain := float32(s.Step*miss) / (power + s.Floor)
	sample := f.prediction + miss
	f.prediction = dsp.Clamp(f.learnAndPredict(sample, gain, gain*s.Quadratic), -s.Limit, s.Limit)
	return sample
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
	for i, x := range &f.past {
		f.past[i] = dsp.Flush(dsp.Clamp(x*ratio, -s.Limit, s.Limit))
	}
	f.prediction = dsp.Flush(dsp.Clamp(f.prediction*ratio, -s.Limit, s.Limit))
}

