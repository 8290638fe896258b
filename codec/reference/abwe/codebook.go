package abwe

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// lloydRounds follow each doubling of a codebook.
const lloydRounds = 10

// trainCodebook is the algorithm of Linde, Buzo and Gray. size is a power of
// two. It also returns the entry nearest to each vector.
func trainCodebook(vectors [][]float64, size int) (codebook [][]float64, cells []int) {
	codebook, cells = [][]float64{make([]float64, len(vectors[0]))}, make([]int, len(vectors))
	moveToCentroids(codebook, vectors, cells)
	for len(codebook) < size {
		codebook = splitEntries(codebook, vectors, cells)
		for range lloydRounds {
			for i, v := range vectors {
				cells[i] = nearest(codebook, v)
			}
			moveToCentroids(codebook, vectors, cells)
		}
	}
	return codebook, cells
}

// splitEntries gives each entry a twin, a small step towards a vector of its cell.
func splitEntries(codebook, vectors [][]float64, cells []int) [][]float64 {
	for cell, entry := range codebook {
		twin := slices.Clone(entry)
		floats.Scale(0.99, twin)
		floats.AddScaled(twin, 0.01, vectors[max(slices.Index(cells, cell), 0)])
		codebook = append(codebook, twin)
	}
	return codebook
}

// moveToCentroids leaves the entry of an empty cell where it is.
func moveToCentroids(codebook, vectors [][]float64, cells []int) {
	counts := make([]float64, len(codebook))
	for i, v := range vectors {
		counts[cells[i]]++
		share := 1 / counts[cells[i]]
		floats.Scale(1-share, codebook[cells[i]])
		floats.AddScaled(codebook[cells[i]], share, v)
	}
}

func nearest(codebook [][]float64, v []float64) int {
	best, least := 0, math.Inf(1)
	for i, entry := range codebook {
		var distance float64
		for k, x := range entry[:len(v)] {
			distance += (x - v[k]) * (x - v[k])
		}
		if distance < least {
			best, least = i, distance
		}
	}
	return best
}
