package dsp

// Combine sets dst[j] to the sum over i of weights[i] * rows[i*stride+j],
// added in the order of i. With a stride of 1 it filters or correlates; with
// a longer one it multiplies by a matrix. Nearly all of the codec's bulk
// arithmetic goes through it. dst must not overlap the inputs.
func Combine(dst, weights, rows []float32, stride int) {
	_ = rows[(len(weights)-1)*stride+len(dst)-1]
	whole := len(dst) &^ 7
	if AVX2 {
		combineEightsAVX2(dst[:whole], weights, rows, stride)
	} else {
		combineEightsGo(dst[:whole], weights, rows, stride)
	}
	for j := whole; j < len(dst); j++ {
		var sum float32
		for i, w := range weights {
			sum += float32(w * rows[i*stride+j])
		}
		dst[j] = sum
	}
}

// combineEightsGo is Combine for a dst whose length is a multiple of 8.
func combineEightsGo(dst, weights, rows []float32, stride int) {
	for j := 0; j < len(dst); j += 8 {
		var s0, s1, s2, s3, s4, s5, s6, s7 float32
		at := j
		for _, w := range weights {
			row := (*[8]float32)(rows[at : at+8])
			s0 += float32(w * row[0])
			s1 += float32(w * row[1])
			s2 += float32(w * row[2])
			s3 += float32(w * row[3])
			s4 += float32(w * row[4])
			s5 += float32(w * row[5])
			s6 += float32(w * row[6])
			s7 += float32(w * row[7])
			at += stride
		}
		*(*[8]float32)(dst[j:]) = [8]float32{s0, s1, s2, s3, s4, s5, s6, s7}
	}
}

// Multiply sets dst[i] to a[i] * b[i].
func Multiply(dst, a, b []float32) {
	a, b = a[:len(dst)], b[:len(dst)]
	done := vectorized(dst)
	if done > 0 {
		multiplyAVX2(dst[:done], a, b)
	}
	for i := done; i < len(dst); i++ {
		dst[i] = a[i] * b[i]
	}
}

// Exp2s applies Exp2 to every element.
func Exp2s(x []float32) {
	done := vectorized(x)
	if done > 0 {
		exp2sAVX2(x[:done])
	}
	for i := done; i < len(x); i++ {
		x[i] = Exp2(x[i])
	}
}

// Log2s applies Log2 to every element.
func Log2s(x []float32) {
	done := vectorized(x)
	if done > 0 {
		log2sAVX2(x[:done])
	}
	for i := done; i < len(x); i++ {
		x[i] = Log2(x[i])
	}
}

// Rectify sets the negative elements to zero.
func Rectify(x []float32) {
	done := vectorized(x)
	if done > 0 {
		rectifyAVX2(x[:done])
	}
	for i := done; i < len(x); i++ {
		x[i] = AtLeast(x[i], 0)
	}
}

// vectorized is how much of x a vector kernel takes.
func vectorized(x []float32) int {
	if AVX2 {
		return len(x) &^ (Lanes - 1)
	}
	return 0
}

// Lanes is the width of the vector kernels.
const Lanes = 8

type (
	// A Vector holds one number for each lane.
	Vector [Lanes]float32
	// Indexes names one lane for each lane.
	Indexes [Lanes]int32
)

// Broadcast returns x in every lane.
func Broadcast(x float32) Vector { return Vector{x, x, x, x, x, x, x, x} }
