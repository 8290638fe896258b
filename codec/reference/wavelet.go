package reference

import "math"

// scaling is the low-pass filter of Meyer's wavelet. Short wavelets separate
// the bands so badly that their aliases cost more than the high band gives.
var scaling = meyer(96)

// meyer integrates the filter's spectrum, which falls from a third to two
// thirds of the Nyquist frequency.
func meyer(taps int) []float64 {
	const points = 1024
	h := make([]float64, taps)
	for point := range points {
		frequency := (float64(point) + 0.5) / points
		x := min(max(3*frequency-1, 0), 1)
		gain := math.Sqrt2 * math.Cos(math.Pi/2*x*x*x*x*(35-84*x+70*x*x-20*x*x*x))
		for n := range h {
			h[n] += gain * math.Cos(math.Pi*frequency*(float64(n)-float64(taps-1)/2)) / points
		}
	}
	return h
}

// eachTap visits the non-zero entries of the transform's matrix, which is
// orthogonal: splitting multiplies by it and merging by its transpose.
func eachTap(samples int, visit func(band, sample int, low, high float64)) {
	for band := range bandLength(samples) {
		for k, low := range scaling {
			if sample := 2*band + k - (len(scaling) - 2); sample >= 0 && sample < samples {
				visit(band, sample, low, float64(1-k%2*2)*scaling[len(scaling)-1-k])
			}
		}
	}
}

func bandLength(samples int) int { return (samples + len(scaling) - 1) / 2 }

// Split is one level of the discrete wavelet transform.
func Split(x []float64) (low, high []float64) {
	low, high = make([]float64, bandLength(len(x))), make([]float64, bandLength(len(x)))
	eachTap(len(x), func(band, sample int, l, h float64) {
		low[band] += l * x[sample]
		high[band] += h * x[sample]
	})
	return low, high
}

// Merge undoes the Split of so many samples.
func Merge(low, high []float64, samples int) []float64 {
	x := make([]float64, samples)
	eachTap(samples, func(band, sample int, l, h float64) { x[sample] += l*low[band] + h*high[band] })
	return x
}
