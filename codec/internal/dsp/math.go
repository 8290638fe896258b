// Package dsp holds the arithmetic that the codec's stages share.
//
// Decoding must give the same bits on every machine. The standard library's
// exponentials differ between platforms, and the compiler may fuse x*y + z
// into one rounding. So the codec computes in float32 with the functions
// here, and rounds every product explicitly, as float32(x*y), before adding it.
package dsp

import "math"

// Sqrt is the correctly rounded square root.
func Sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

// Abs is the absolute value.
func Abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }

// WithSignOf is a positive size with the sign of x.
func WithSignOf(size, x float32) float32 {
	return math.Float32frombits(math.Float32bits(size) | math.Float32bits(x)&(1<<31))
}

// A Rank orders choices by a cost that is not negative. Finding the least with
// min takes no branch, which a search's outcome would mispredict.
type Rank uint64

// Last is behind every choice.
const Last Rank = math.MaxUint64

// Ranked is the rank of choice number index. Of equal costs the lower index leads.
func Ranked(cost float32, index int) Rank { return Rank(math.Float32bits(cost))<<32 | Rank(index) }

// Index is the number of the choice.
func (r Rank) Index() int { return int(uint32(r)) }

// Cost is the cost of the choice.
func (r Rank) Cost() float32 { return math.Float32frombits(uint32(r >> 32)) }

// Clamp limits x to the range from low to high.
func Clamp(x, low, high float32) float32 {
	if x < low {
		return low
	}
	if x > high {
		return high
	}
	return x
}

// AtLeast is the larger of two numbers, of which floor is not negative. Such
// floats are ordered as their bits are, and comparing those needs no branch.
func AtLeast(x, floor float32) float32 {
	return math.Float32frombits(uint32(max(int32(math.Float32bits(x)), int32(math.Float32bits(floor)))))
}

// Negligible is the size below which Flush gives zero.
const Negligible = 1e-9

// Flush rounds a decaying value to zero long before it becomes denormal, and slow.
func Flush(x float32) float32 {
	if Abs(x) < Negligible {
		return 0
	}
	return x
}

// Round returns the integer nearest to x, for |x| below 2²². Ties go to even.
func Round(x float32) int {
	const shifter = 3 << 22 // adding it leaves no bits for a fraction
	return int(int32(math.Float32bits(float32(x)+shifter) - 0x4B400000))
}

// Mix moves from a towards b by the given share.
func Mix(a, b, share float32) float32 { return a + float32(share*(b-a)) }

// Exp2 is 2ˣ within 0.01 %, for |x| up to 100.
func Exp2(x float32) float32 {
	whole := Round(x)
	f := float32(x) - float32(whole)
	p := 0.24023 + float32(f*0.05584)
	p = 0.69313 + float32(f*(p+float32(f*float32(f*0.0096))))
	return float32((1 + float32(f*p)) * math.Float32frombits(uint32(whole+127)<<23))
}

// Log2 is the base-2 logarithm of a positive x, within 0.0001.
func Log2(x float32) float32 {
	const rootHalf = 0x3F3504F3 // centres the mantissa on 1
	bits := math.Float32bits(x) - rootHalf
	m := math.Float32frombits(bits&(1<<23-1) + rootHalf)
	t := (m - 1) / (m + 1)
	return float32(int32(bits)>>23) + float32(t*(2.88523+float32(0.98353*float32(t*t))))
}

// CosPi is cos(πx), within 3e-7.
func CosPi(x float32) float32 {
	x = Abs(float32(x) - float32(2*Round(x/2)))
	t := 0.5 - x // cos(πx) = sin(πt), by its Taylor series
	tt := float32(t * t)
	p := float32(-0.0070701)
	for _, c := range [...]float32{0.0821459, -0.5992645, 2.550164, -5.167713, 3.1415927} {
		p = c + float32(p*tt)
	}
	return float32(p * t)
}

// Energy is the sum of the squares of x.
func Energy(x []float32) float32 { return Dot(x, x) }

// Dot is the inner product of a with the start of b. Even and odd terms are
// summed apart, which halves the chain of dependent additions.
func Dot(a, b []float32) float32 {
	b = b[:len(a)]
	var even, odd float32
	i := 0
	for ; i < len(a)-1; i += 2 {
		even += float32(a[i] * b[i])
		odd += float32(a[i+1] * b[i+1])
	}
	if i < len(a) {
		even += float32(a[i] * b[i])
	}
	return even + odd
}

// Slide drops the oldest samples of history to make room for fresh at its end.
func Slide(history, fresh []float32) {
	copy(history[copy(history, history[len(fresh):]):], fresh)
}
