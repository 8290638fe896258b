package resample

import "math"

const fullScale = 1 << 15

// AppendFloat appends pcm to dst, with full scale at ±1.
func AppendFloat(dst []float32, pcm []int16) []float32 {
	for _, s := range pcm {
		dst = append(dst, float32(s)/fullScale)
	}
	return dst
}

// AppendPCM appends samples with full scale at ±1 to dst, rounded and clipped.
func AppendPCM(dst []int16, samples []float32) []int16 {
	for _, s := range samples {
		// Comparing is several times faster than min and max, which look for NaN.
		if s *= fullScale; s > fullScale-1 {
			s = fullScale - 1
		} else if s < -fullScale {
			s = -fullScale
		}
		dst = append(dst, int16(math.RoundToEven(float64(s))))
	}
	return dst
}
