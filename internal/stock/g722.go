package stock

import "math"

// This is ITU-T G.722 at 64 kbit/s. A filter bank splits each pair of samples into
// two bands, and each band is coded by ADPCM: the low one in six bits of a byte,
// the high one in two. The arithmetic is the standard's, to the bit. Signals have
// 15 bits, and the predictors' weights 14 after the point.

var (
	// splitTaps are the even taps of the symmetric 24-tap filter bank.
	splitTaps = [12]int32{3, -11, 12, 32, -210, 951, 3876, -805, 362, -156, 53, -11}

	// The low band's quantizer, in steps/4096: where each of 30 magnitudes ends, and what it stands for.
	lowBounds = [29]int32{
		35, 72, 110, 150, 190, 233, 276, 323, 370, 422, 473, 530, 587, 650, 714,
		786, 858, 940, 1023, 1121, 1219, 1339, 1458, 1612, 1765, 1980, 2195, 2557, 2919,
	}
	lowMagnitudes = [30]int32{
		17, 54, 91, 130, 170, 211, 254, 300, 347, 396, 447, 501, 558, 618, 682,
		750, 822, 899, 982, 1072, 1170, 1279, 1399, 1535, 1689, 1873, 2088, 2376, 2738, 3101,
	}
	lowLevels = levelsOfLowCodes()

	// The low band adapts to a code's first four bits alone. A code has a level, and a change of the step's logarithm.
	coarseLevels = [16]int32{0, -2557, -1612, -1121, -786, -530, -323, -150, 2557, 1612, 1121, 786, 530, 323, 150, 0}
	coarseGrowth = [16]int32{-60, 3042, 1198, 538, 334, 172, 58, -30, 3042, 1198, 538, 334, 172, 58, -30, -60}
	highLevels   = [4]int32{-926, -202, 926, 202}
	highGrowth   = [4]int32{798, -214, 798, -214}

	// octave is 2048·2^(i/32).
	octave = [32]int32{
		2048, 2093, 2139, 2186, 2233, 2282, 2332, 2383, 2435, 2489, 2543, 2599, 2656, 2714, 2774, 2834,
		2896, 2960, 3025, 3091, 3158, 3228, 3298, 3371, 3444, 3520, 3597, 3676, 3756, 3838, 3922, 4008,
	}
)

const (
	highBound   = 564 // between the high band's two magnitudes
	lowCodeBits = 6
	// Each band's step spans so many octaves.
	lowOctaves, highOctaves = 9, 11
)

// lowCode is the code for one of the 30 magnitudes and a sign.
func lowCode(magnitude int, negative bool) byte {
	switch {
	case !negative:
		return byte(61 - magnitude)
	case magnitude < 2:
		return byte(63 - magnitude)
	default:
		return byte(33 - magnitude)
	}
}

func levelsOfLowCodes() (levels [1 << lowCodeBits]int32) {
	for code := range levels {
		levels[code] = -lowMagnitudes[0] // stays for the four codes that no encoder sends
	}
	for i, magnitude := range lowMagnitudes {
		levels[lowCode(i, false)], levels[lowCode(i, true)] = magnitude, -magnitude
	}
	return levels
}

// A band is one ADPCM coder's state, the same at both ends: a step size, and a
// predictor with two poles and six zeros. Histories hold the newest first.
type band struct {
	step, logStep int32
	prediction    int32
	zeroPart      int32 // of the prediction

	poles        [2]int32
	zeros        [6]int32
	differences  [6]int32
	lastSignal   int32
	partNegative [2]bool // the sign of the signal less its poles' prediction
}

func (b *band) difference(level int32) int32 { return b.step * level >> 12 }

// adapt moves on by one sample, whose code has the given level and growth.
func (b *band) adapt(level, growth, octaves int32) {
	difference := b.difference(level)
	b.logStep = min(max(b.logStep*127>>7+growth, 0), octaves<<11)
	b.step = octave[b.logStep>>6&31] << 1 >> (octaves - b.logStep>>11) << 2

	b.adaptPoles(b.zeroPart+difference < 0)
	b.adaptZeros(difference)
	signal := clip(2*(b.prediction+difference), math.MaxInt16)
	b.prediction = clip(b.zeroPart+b.poles[0]*signal>>15+b.poles[1]*b.lastSignal>>15, math.MaxInt16)
	b.lastSignal = signal
}

func (b *band) adaptPoles(negative bool) {
	first, second := agreement(negative, b.partNegative[0]), agreement(negative, b.partNegative[1])
	b.partNegative = [2]bool{negative, b.partNegative[0]}
	pull := clip(-first*clip(4*b.poles[0], math.MaxInt16), math.MaxInt16) >> 7
	b.poles[1] = min(max(b.poles[1]*127>>7+128*second+pull, -12288), 12288)
	stable := 15360 - b.poles[1]
	b.poles[0] = min(max(b.poles[0]*255>>8+192*first, -stable), stable)
}

func (b *band) adaptZeros(difference int32) {
	nudge := 128 * min(max(difference, -1), 1)
	sum, newer := int32(0), difference
	for i, older := range b.differences {
		b.zeros[i] = b.zeros[i]*255>>8 + nudge*(older>>31|1)
		sum += b.zeros[i] * newer >> 14
		b.differences[i], newer = newer, older
	}
	b.zeroPart = sum
}

func agreement(a, b bool) int32 {
	if a == b {
		return 1
	}
	return -1
}

// clip saturates to the two's complement range that ends at most.
func clip(x, most int32) int32 { return min(max(x, -most-1), most) }

// A g722Coder codes in one direction.
type g722Coder struct {
	low, high band
	history   [2 * len(splitTaps)]int32
}

func newG722Coder() *g722Coder { return &g722Coder{low: band{step: 32}, high: band{step: 8}} }
func newG722Encoder() Encoder  { return newG722Coder() }

func (c *g722Coder) Clone() Encoder { return new(*c) }

// filter takes a pair of samples, and returns the outputs of the bank's two phases.
func (c *g722Coder) filter(first, second int32) (ofFirst, ofSecond int32) {
	h := &c.history
	copy(h[:], h[2:])
	h[len(h)-2], h[len(h)-1] = first, second
	for i, tap := range &splitTaps {
		ofFirst += h[2*i] * tap
		ofSecond += h[len(h)-1-2*i] * tap
	}
	return ofFirst, ofSecond
}

func (c *g722Coder) adapt(code byte) {
	coarse, high := code>>2&15, code>>lowCodeBits
	c.low.adapt(coarseLevels[coarse], coarseGrowth[coarse], lowOctaves)
	c.high.adapt(highLevels[high], highGrowth[high], highOctaves)
}

func (c *g722Coder) Encode(dst []byte, pcm []int16) ([]byte, error) {
	for ; len(pcm) >= 2; pcm = pcm[2:] {
		first, second := c.filter(int32(pcm[0]), int32(pcm[1]))
		low, high := (second+first)>>14-c.low.prediction, (second-first)>>14-c.high.prediction
		magnitude := 0
		for magnitude < len(lowBounds) && max(low, ^low) >= c.low.difference(lowBounds[magnitude]) {
			magnitude++
		}
		code := lowCode(magnitude, low < 0)
		if high >= 0 {
			code |= 2 << lowCodeBits
		}
		if max(high, ^high) < c.high.difference(highBound) {
			code |= 1 << lowCodeBits
		}
		c.adapt(code)
		dst = append(dst, code)
	}
	return dst, nil
}

func (c *g722Coder) Decode(dst []int16, payload []byte) ([]int16, error) {
	const most = 1<<14 - 1
	for _, code := range payload {
		low := clip(c.low.prediction+c.low.difference(lowLevels[code&63]), most)
		high := clip(c.high.prediction+c.high.difference(highLevels[code>>lowCodeBits]), most)
		c.adapt(code)
		late, early := c.filter(low+high, low-high)
		dst = append(dst, int16(clip(early>>11, math.MaxInt16)), int16(clip(late>>11, math.MaxInt16)))
	}
	return dst, nil
}
