package reference

import "gonum.org/v1/gonum/floats"

// A Predictor guesses a sample from the ones before it, and learns from each guess.
type Predictor interface {
	// Predict takes past samples, newest first, always the same number of them.
	Predict(past []float64) float64
	// Update takes the quantized error of the last prediction.
	Update(err float64)
}

// An Adaptation turns an error into a weight, μ·e/σ², where σ² follows the
// power of the input by the paper's equation 4.
type Adaptation struct {
	Step       float64 // μ
	Forgetting float64 // α
	Variance   float64 // σ², which starts at the value given
	Floor      float64 // added to σ² when dividing, so that silence is safe
}

func (a *Adaptation) weight(err, power float64) float64 {
	a.Variance = a.Forgetting*a.Variance + (1-a.Forgetting)*power
	return a.Step * err / (a.Variance + a.Floor)
}

// NLMS is the linear predictor of the paper's equation 2.
type NLMS struct {
	Adaptation
	weights, past []float64
}

// Predict implements Predictor.
func (p *NLMS) Predict(past []float64) float64 {
	if p.weights == nil {
		p.weights = make([]float64, len(past))
	}
	p.past = append(p.past[:0], past...)
	return floats.Dot(p.weights, past)
}

// Update implements Predictor.
func (p *NLMS) Update(err float64) {
	floats.AddScaled(p.weights, p.weight(err, floats.Dot(p.past, p.past)), p.past)
}

// KLMS is the kernel predictor of the paper's equation 3, with the kernel
// x·y + (x·y)². It keeps a dictionary of past inputs, so its cost grows as it runs.
type KLMS struct {
	Adaptation
	// By the novelty criterion, an input joins the dictionary only if it is at
	// least MinDistance from all of it and its error is at least MinError.
	// With both at zero nothing is left out.
	MinDistance, MinError float64

	columns        [][]float64 // columns[k][j] is sample k of entry j
	weights, norms []float64   // of each entry: μ·e/σ², and x·x
	past, products []float64   // the last input, and its product with each entry
}

func kernel(product float64) float64 { return product + product*product }

// Predict implements Predictor.
func (p *KLMS) Predict(past []float64) float64 {
	if p.columns == nil {
		p.columns = make([][]float64, len(past))
	}
	p.past = append(p.past[:0], past...)
	clear(p.products)
	for k, column := range p.columns {
		floats.AddScaled(p.products, past[k], column)
	}
	var sum float64
	for j, product := range p.products {
		sum += p.weights[j] * kernel(product)
	}
	return sum
}

// Update implements Predictor.
func (p *KLMS) Update(err float64) {
	norm := floats.Dot(p.past, p.past)
	weight := p.weight(err, kernel(norm))
	if err*err < p.MinError*p.MinError || p.MinDistance > 0 && p.knows(norm) {
		return
	}
	for k, sample := range p.past {
		p.columns[k] = append(p.columns[k], sample)
	}
	p.weights, p.norms, p.products = append(p.weights, weight), append(p.norms, norm), append(p.products, 0)
}

// knows reports whether an entry lies within MinDistance of the last input.
func (p *KLMS) knows(norm float64) bool {
	for j, product := range p.products {
		if norm+p.norms[j]-2*product < p.MinDistance*p.MinDistance {
			return true
		}
	}
	return false
}

// Entries is the size of the dictionary.
func (p *KLMS) Entries() int { return len(p.weights) }
