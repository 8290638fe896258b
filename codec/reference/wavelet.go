package reference

// scaling is the low-pass filter of Daubechies' wavelet with 8 vanishing moments.
var scaling = [...]float64{
	0.05441584224310401, 0.31287159091429995, 0.6756307362972898, 0.5853546836542067,
	-0.015829105256349305, -0.2840155429615469, 0.0004724845739132828, 0.12874742662047847,
	-0.017369301001807547, -0.044088253930794755, 0.013981027917398282, 0.008746094047405777,
	-0.004870352993451574, -0.00039174037337694705, 0.0006754494064505693, -0.00011747678412476953,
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
