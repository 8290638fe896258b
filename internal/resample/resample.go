// Package resample changes the sample rate of a mono stream.
//
// The filter is a Kaiser-windowed sinc, stored as one row of taps for each
// position that an output sample can take between two input samples. It is flat
// to 90 % of the lower Nyquist frequency and 80 dB down from 102 %. Positions
// are counted in integers, so a stream never drifts.
package resample

import (
	"fmt"
	"math"
)

// The range of sample rates, in Hz.
const (
	MinRate = 4000
	MaxRate = 768000
)

const (
	halfWidth  = 40   // samples at the lower rate: 2.5 ms of delay at 16 kHz
	cutoff     = 0.96 // of the lower Nyquist frequency
	kaiserBeta = 7.9  // 80 dB
	// maxRows bounds the table for odd pairs of rates. Common ones need fewer.
	maxRows = 1024
	// blockSamples is how much input is filtered at a time.
	blockSamples = 1024
)

// A Resampler converts one stream. It is not safe for concurrent use.
type Resampler struct {
	// An input sample lasts inTicks and an output sample outTicks.
	inTicks, outTicks int
	taps, delay       int
	filter            []float32
	places            []uint16  // of each row in the filter
	window            []float32 // taps-1 past samples, then the block
	next              int       // ticks from the block's start to the next output
}

// New returns a Resampler between two rates in Hz.
func New(from, to int) (*Resampler, error) {
	for _, rate := range []int{from, to} {
		if rate < MinRate || rate > MaxRate {
			return nil, fmt.Errorf("sample rate %d Hz is outside %d to %d Hz", rate, MinRate, MaxRate)
		}
	}
	if from == to {
		return &Resampler{}, nil
	}
	common := gcd(from, to)
	r := &Resampler{inTicks: to / common, outTicks: from / common}
	r.delay = (halfWidth*to + min(from, to) - 1) / min(from, to)
	centre := float64(r.delay) * float64(from) / float64(to)
	r.taps = (int(2*centre) + 4) &^ 3
	r.window = make([]float32, r.taps-1, r.taps-1+blockSamples)

	// The rows lie in the order of their use, because a live stream finds them out
	// of the cache each time. Row 0 is used first.
	rows := min(r.inTicks, maxRows)
	r.filter, r.places = make([]float32, rows*r.taps), make([]uint16, rows)
	for tick, place := 0, 0; place < rows; tick = (tick + r.outTicks) % r.inTicks {
		if row := r.row(tick); place == 0 || row > 0 && r.places[row] == 0 {
			design(r.filter[place*r.taps:][:r.taps], float64(row)/float64(rows), centre, cutoff*float64(min(from, to))/float64(from))
			r.places[row] = uint16(place)
			place++
		}
	}
	return r, nil
}

// row is the filter for an output that lies so many ticks after an input sample.
func (r *Resampler) row(tick int) int { return tick * len(r.places) / r.inTicks }

// Delay is how many output samples the output lags the input. It is exact.
func (r *Resampler) Delay() int { return r.delay }

// Reset starts a new stream.
func (r *Resampler) Reset() {
	clear(r.window)
	r.next = 0
}

// Process appends the conversion of src to dst, and allocates only if dst is
// too small. After n samples in all, ceil(n·to/from) have come out.
func (r *Resampler) Process(dst, src []float32) []float32 {
	if r.filter == nil {
		return append(dst, src...)
	}
	for len(src) > 0 {
		n := min(len(src), blockSamples)
		window := append(r.window, src[:n]...) //nolint:gocritic // fills spare capacity
		for ; r.next < n*r.inTicks; r.next += r.outTicks {
			at := r.next / r.inTicks
			place := int(r.places[r.row(r.next-at*r.inTicks)])
			dst = append(dst, dot(r.filter[place*r.taps:][:r.taps], window[at:]))
		}
		r.next -= n * r.inTicks
		copy(r.window, window[n:])
		src = src[n:]
	}
	return dst
}

// dot needs a length that is a multiple of four. It takes long strides, because
// in WebAssembly each turn of a loop costs as much as several products.
func dot(taps, x []float32) float32 {
	const stride = 20
	x = x[:len(taps)]
	var a, b, c, d float32
	i := 0
	for ; i <= len(taps)-stride; i += stride {
		t, x := (*[stride]float32)(taps[i:i+stride]), (*[stride]float32)(x[i:i+stride])
		a += t[0]*x[0] + t[4]*x[4] + t[8]*x[8] + t[12]*x[12] + t[16]*x[16]
		b += t[1]*x[1] + t[5]*x[5] + t[9]*x[9] + t[13]*x[13] + t[17]*x[17]
		c += t[2]*x[2] + t[6]*x[6] + t[10]*x[10] + t[14]*x[14] + t[18]*x[18]
		d += t[3]*x[3] + t[7]*x[7] + t[11]*x[11] + t[15]*x[15] + t[19]*x[19]
	}
	for ; i < len(taps); i += 4 {
		t, x := (*[4]float32)(taps[i:i+4]), (*[4]float32)(x[i:i+4])
		a, b, c, d = a+t[0]*x[0], b+t[1]*x[1], c+t[2]*x[2], d+t[3]*x[3]
	}
	return (a + b) + (c + d)
}

// design fills a row of taps, oldest sample first. offset and centre are in input
// samples, and bandwidth is a fraction of the input's Nyquist frequency.
func design(taps []float32, offset, centre, bandwidth float64) {
	gain := bandwidth / besselI0(kaiserBeta)
	for i := range taps {
		t := float64(len(taps)-1-i) + offset - centre
		if math.Abs(t) >= centre {
			continue
		}
		sinc := 1.0
		if x := math.Pi * bandwidth * t; x != 0 {
			sinc = math.Sin(x) / x
		}
		taps[i] = float32(gain * sinc * besselI0(kaiserBeta*math.Sqrt(1-t*t/(centre*centre))))
	}
}

func besselI0(x float64) float64 {
	sum, term := 1.0, 1.0
	for k := 1.0; term > 1e-10; k++ {
		term *= x * x / (4 * k * k)
		sum += term
	}
	return sum
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
