package abwe

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	emRounds = 15
	// priorFrames of the whole corpus, whose whitened features have mean 0 and
	// variance 1, are added to every component, so that a rare one cannot collapse.
	priorFrames = 2
)

// A mixture of Gaussians with diagonal covariances is one state's density of features.
type mixture []gaussian

type gaussian struct {
	LogScale        float64 // of the weight over the normalizer, less a common constant
	Mean, Precision []float64
}

// logDensities writes each component's weighted density at x.
func (m mixture) logDensities(dst, x []float64) []float64 {
	dst = dst[:0]
	for _, g := range m {
		sum := g.LogScale
		for k, mean := range g.Mean {
			sum -= (x[k] - mean) * (x[k] - mean) * g.Precision[k] / 2
		}
		dst = append(dst, sum)
	}
	return dst
}

// trainMixture runs expectation-maximization from the cells of a codebook.
func trainMixture(vectors [][]float64, dimensions int) mixture {
	shares := make([][]float64, len(vectors))
	if len(vectors) > 0 {
		_, cells := trainCodebook(vectors, mixtureComponents)
		for i, cell := range cells {
			shares[i] = make([]float64, mixtureComponents)
			shares[i][cell] = 1
		}
	}
	m := make(mixture, mixtureComponents)
	for range emRounds {
		for c := range m {
			m[c] = fitGaussian(vectors, shares, c, dimensions)
		}
		for i, v := range vectors {
			softmax(m.logDensities(shares[i], v))
		}
	}
	return m
}

func fitGaussian(vectors, shares [][]float64, component, dimensions int) gaussian {
	count, sum, squares := float64(priorFrames), make([]float64, dimensions), make([]float64, dimensions)
	floats.AddConst(priorFrames, squares)
	for i, v := range vectors {
		share := shares[i][component]
		count += share
		for k, x := range v {
			sum[k] += share * x
			squares[k] += share * x * x
		}
	}
	g := gaussian{Mean: sum, Precision: squares}
	g.LogScale = math.Log(count / float64(len(vectors)+priorFrames*mixtureComponents))
	for k := range sum {
		g.Mean[k] = sum[k] / count
		g.Precision[k] = 1 / (squares[k]/count - g.Mean[k]*g.Mean[k])
		g.LogScale += math.Log(g.Precision[k]) / 2
	}
	return g
}

// softmax turns logarithms of weights into probabilities.
func softmax(x []float64) {
	total := floats.LogSumExp(x)
	for i := range x {
		x[i] = math.Exp(x[i] - total)
	}
}
