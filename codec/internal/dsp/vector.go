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

// combineEightsGo is Combine for a dst whose length is a multiple of 8. It takes
// four rows at a time, as a turn of a loop is dear in WebAssembly.
func combineEightsGo(dst, weights, rows []float32, stride int) {
	for j := 0; j < len(dst); j += 8 {
		var s0, s1, s2, s3, s4, s5, s6, s7 float32
		i, at := 0, j
		for ; i <= len(weights)-4; i, at = i+4, at+4*stride {
			w := (*[4]float32)(weights[i : i+4])
			w0, w1, w2, w3 := w[0], w[1], w[2], w[3]
			a, b, c, d := eight(rows, at), eight(rows, at+stride), eight(rows, at+2*stride), eight(rows, at+3*stride)
			s0 = s0 + float32(w0*a[0]) + float32(w1*b[0]) + float32(w2*c[0]) + float32(w3*d[0])
			s1 = s1 + float32(w0*a[1]) + float32(w1*b[1]) + float32(w2*c[1]) + float32(w3*d[1])
			s2 = s2 + float32(w0*a[2]) + float32(w1*b[2]) + float32(w2*c[2]) + float32(w3*d[2])
			s3 = s3 + float32(w0*a[3]) + float32(w1*b[3]) + float32(w2*c[3]) + float32(w3*d[3])
			s4 = s4 + float32(w0*a[4]) + float32(w1*b[4]) + float32(w2*c[4]) + float32(w3*d[4])
			s5 = s5 + float32(w0*a[5]) + float32(w1*b[5]) + float32(w2*c[5]) + float32(w3*d[5])
			s6 = s6 + float32(w0*a[6]) + float32(w1*b[6]) + float32(w2*c[6]) + float32(w3*d[6])
			s7 = s7 + float32(w0*a[7]) + float32(w1*b[7]) + float32(w2*c[7]) + float32(w3*d[7])
		}
		for ; i < len(weights); i, at = i+1, at+stride {
			w, a := weights[i], eight(rows, at)
			s0 += float32(w * a[0])
			s1 += float32(w * a[1])
			s2 += float32(w * a[2])
			s3 += float32(w * a[3])
			s4 += float32(w * a[4])
			s5 += float32(w * a[5])
			s6 += float32(w * a[6])
			s7 += float32(w * a[7])
		}
		d := eight(dst, j) // assigning an array would be a call out of WebAssembly
		d[0], d[1], d[2], d[3], d[4], d[5], d[6], d[7] = s0, s1, s2, s3, s4, s5, s6, s7
	}
}

func eight(x []float32, at int) *Vector { return (*Vector)(x[at : at+Lanes : at+Lanes]) }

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
