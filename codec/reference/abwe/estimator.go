package abwe

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	// CodebookSize is the paper's 7 bits.
	CodebookSize      = 128
	mixtureComponents = 8
	// priorTransitions is added to the count of each, so that none is impossible.
	priorTransitions = 0.1
)

// An estimator is a hidden Markov model whose states are the entries of a codebook.
type estimator struct {
	Codebook    [][]float64
	Densities   []mixture
	Transitions [][]float64 // from the row's state to the column's
}

// trainEstimator takes the features and the target of each frame of all recordings, end to end.
func trainEstimator(features, targets [][]float64, size int) estimator {
	codebook, states := trainCodebook(targets, size)
	e := estimator{Codebook: codebook}
	for state := range size {
		var seen [][]float64
		counts := make([]float64, size)
		floats.AddConst(priorTransitions, counts)
		for i := range states {
			if states[i] == state {
				seen = append(seen, features[i])
				counts[states[(i+1)%len(states)]]++
			}
		}
		floats.Scale(1/floats.Sum(counts), counts)
		e.Densities = append(e.Densities, trainMixture(seen, len(features[0])))
		e.Transitions = append(e.Transitions, counts)
	}
	return e
}

// estimate follows the paper's equations 3 to 5, and never looks ahead.
func (e estimator) estimate(features [][]float64) [][]float64 {
	prior, posterior := make([]float64, len(e.Codebook)), make([]float64, len(e.Codebook))
	floats.AddConst(1, prior)
	var estimates [][]float64
	var scratch []float64
	for _, x := range features {
		for state, density := range e.Densities {
			scratch = density.logDensities(scratch, x)
			posterior[state] = floats.LogSumExp(scratch) + math.Log(prior[state])
		}
		softmax(posterior)

		mmse := make([]float64, len(e.Codebook[0]))
		clear(prior)
		for state, p := range posterior {
			floats.AddScaled(mmse, p, e.Codebook[state])
			floats.AddScaled(prior, p, e.Transitions[state])
		}
		estimates = append(estimates, mmse)
	}
	return estimates
}
