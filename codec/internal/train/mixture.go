package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// A component is a Gaussian being fitted, in the terms of tables.Gaussian.
type component struct {
	mean, scale, spread []float64
	axes                *mat.Dense
	overhead            float64
}

// fitMixture clusters vectors so that their codes are short, and returns the
// components as a Go literal. scale gives, for a component's mean, the error
// in each element that counts as 1. The quantizer's own noise, of variance
// noise, hides any finer structure.
func fitMixture(vectors [][]float64, count int, noise float64, scale func(mean []float64) []float64) string {
	const rounds = 30
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // training is repeatable
	size := len(vectors[0])
	all := mat.NewDense(len(vectors), size+1, nil)
	for n, v := range vectors {
		all.SetRow(n, append(v[:size:size], 1))
	}
	whole := fitComponent(vectors, 1, noise, scale)
	components := make([]component, count)
	for c := range components {
		components[c] = whole
		components[c].mean = vectors[random.IntN(len(vectors))]
	}
	for range rounds {
		clusters, bits := assign(vectors, all, components)
		for c, members := range clusters {
			if len(members) > 4*size {
				components[c] = fitComponent(members, float64(len(members))/float64(len(vectors)), noise, scale)
			} else {
				components[c].mean = vectors[random.IntN(len(vectors))]
			}
		}
		fmt.Printf("%.2f ", bits)
	}
	fmt.Println("bits a vector")

	var b strings.Builder
	for _, c := range components {
		fmt.Fprintf(&b, "{\nMean: []float32%s,\nScale: []float32%s,\nAxes: []float32%s,\nSpread: []float32%s,\nOverhead: %.2f,\n},\n",
			list(c.mean, 4), list(c.scale, 3), list(rounded(c.axes.RawMatrix().Data, 1000), 3), list(c.spread, 3), c.overhead)
	}
	return "[]Gaussian{\n" + b.String() + "}"
}

func rounded(values []float64, perUnit float64) []float64 {
	result := make([]float64, len(values))
	for i, v := range values {
		result[i] = math.Round(v*perUnit)/perUnit + 0
	}
	return result
}

// assign gives each vector to the component that codes it in the fewest bits.
func assign(vectors [][]float64, all *mat.Dense, components []component) (clusters [][][]float64, meanBits float64) {
	size := len(vectors[0])
	best, least := make([]int, len(vectors)), make([]float64, len(vectors))
	var coordinates mat.Dense
	for c, g := range components {
		whiten := mat.NewDense(size+1, size, nil)
		for axis := range size {
			for i := range size {
				entry := g.axes.At(axis, i) / g.scale[i] / math.Exp2(g.spread[axis])
				whiten.Set(i, axis, entry)
				whiten.Set(size, axis, whiten.At(size, axis)-entry*g.mean[i])
			}
		}
		coordinates.Mul(all, whiten)
		for n := range vectors {
			row := coordinates.RawRowView(n)
			if bits := g.overhead + floats.Dot(row, row)*math.Log2E/2; c == 0 || bits < least[n] {
				best[n], least[n] = c, bits
			}
		}
	}
	clusters = make([][][]float64, len(components))
	for n, c := range best {
		clusters[c] = append(clusters[c], vectors[n])
	}
	return clusters, stat.Mean(least, nil)
}

func fitComponent(members [][]float64, share, noise float64, scale func(mean []float64) []float64) component {
	size := len(members[0])
	g := component{mean: make([]float64, size), spread: make([]float64, size), axes: mat.NewDense(size, size, nil)}
	for _, v := range members {
		floats.AddScaled(g.mean, 1/float64(len(members)), v)
	}
	g.scale = scale(g.mean)
	scaled := mat.NewDense(len(members), size, nil)
	for n, v := range members {
		floats.DivTo(scaled.RawRowView(n), v, g.scale)
	}
	var covariance mat.SymDense
	stat.CovarianceMatrix(&covariance, scaled, nil)
	var eigen mat.EigenSym
	var vectors mat.Dense
	eigen.Factorize(&covariance, true)
	eigen.VectorsTo(&vectors)
	g.overhead = -math.Log2(share)
	for i, variance := range eigen.Values(nil) {
		axis := size - 1 - i
		g.axes.SetRow(axis, mat.Col(nil, i, &vectors))
		g.spread[axis] = math.Log2(variance+noise) / 2
		g.overhead += g.spread[axis] + math.Log2(2*math.Pi*g.scale[i]*g.scale[i])/2
	}
	return g
}
