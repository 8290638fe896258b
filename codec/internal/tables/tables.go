// Package tables holds the codec's designed and trained constants. The train
// command writes every file here but this one. The speech that they were
// trained on is credited in docs/credits.md.
package tables

// A Gaussian is one component of a mixture. A vector is Mean plus Scale times
// a weighted sum of Axes.
type Gaussian struct {
	Mean, Scale []float32
	// Axes has one orthonormal row for each coordinate, the widest first.
	Axes []float32
	// Spread is log2 of the standard deviation of each coordinate.
	Spread []float32
	// Overhead is -log2 of the component's weighted density at its mean.
	Overhead float32
}
