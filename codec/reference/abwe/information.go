package abwe

import (
	"math"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"
)

// Both estimators below use the single nearest neighbour, as the paper does,
// and the maximum norm. Their time grows with the square of the sample.

// MutualInformation estimates what x says about y, in bits, by the first
// algorithm of Kraskov, Stögbauer and Grassberger.
func MutualInformation(x, y [][]float64) float64 {
	x, y = standardize(x), standardize(y)
	dx, dy := make([]float64, len(x)), make([]float64, len(x))
	var sum float64
	for i := range x {
		radius := math.Inf(1)
		for j := range x {
			// What lies beyond the radius so far lies beyond the final one too.
			dx[j], dy[j] = distance(x[i], x[j], radius), distance(y[i], y[j], radius)
			if joint := max(dx[j], dy[j]); j != i && joint < radius {
				radius = joint
			}
		}
		sum += mathext.Digamma(countBelow(dx, radius)) + mathext.Digamma(countBelow(dy, radius))
	}
	n := float64(len(x))
	return (mathext.Digamma(1) + mathext.Digamma(n) - sum/n) / math.Ln2
}

// Entropy estimates the differential entropy of x in bits, after Kozachenko and Leonenko.
func Entropy(x [][]float64) float64 {
	var sum float64
	for i := range x {
		radius := math.Inf(1)
		for j := range x {
			if d := distance(x[i], x[j], radius); d > 0 && d < radius {
				radius = d
			}
		}
		sum += math.Log(2 * radius)
	}
	n := float64(len(x))
	return (mathext.Digamma(n) - mathext.Digamma(1) + float64(len(x[0]))*sum/n) / math.Ln2
}

// distance stops as soon as it is known to reach limit.
func distance(a, b []float64, limit float64) float64 {
	var largest float64
	for k, x := range a {
		if d := math.Abs(x - b[k]); d > largest {
			if largest = d; d >= limit {
				break
			}
		}
	}
	return largest
}

// countBelow includes the point itself, even when it has an exact twin.
func countBelow(distances []float64, radius float64) float64 {
	var count float64
	for _, d := range distances {
		if d < radius {
			count++
		}
	}
	return max(count, 1)
}

// standardize gives every dimension the same weight in a distance.
func standardize(x [][]float64) [][]float64 {
	scaled := make([][]float64, len(x))
	column := make([]float64, len(x))
	for k := range x[0] {
		for i := range x {
			column[i] = x[i][k]
		}
		deviation := stat.StdDev(column, nil)
		for i, value := range column {
			scaled[i] = append(scaled[i], value/deviation)
		}
	}
	return scaled
}
