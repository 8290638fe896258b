package lowband

import "github.com/klms-voice/klms/codec/internal/dsp"

const (
	lagCount     = MaxLag - MinLag + 1
	maxLagChange = 8
	// lagSpan lags around the frame's best are searched for a contour.
	lagSpan = dsp.Lanes
	// shortBias favours each shorter lag, so that a period wins over its multiples.
	shortBias = 0.001
)

// matches[s][i] is the share of subframe s that the lag MaxLag-i explains.
type matches [Subframes][lagCount]float32

// findLags returns the smooth contour of lags that predicts signal best.
func findLags(signal *pitchSignal, noise float32) [Subframes]int {
	var m matches
	m.measure(signal, float32(noiseFloor*noise*subframeSamples)+1)
	return m.contour(m.centre())
}

func (m *matches) measure(signal *pitchSignal, floor float32) {
	// inverse[n] is for the energy of the subframe's worth of samples from n on.
	var inverse [pitchReach + frameSamples - subframeSamples + 1]float32
	energy := dsp.Energy(signal[:subframeSamples])
	for n := range inverse {
		inverse[n] = 1 / (dsp.Abs(energy) + floor)
		energy += float32(signal[n+subframeSamples]*signal[n+subframeSamples]) - float32(signal[n]*signal[n])
	}
	for s := range m {
		at, match := pitchReach+s*subframeSamples, m[s][:]
		var target [subframeSamples]float32
		scale := dsp.Sqrt(inverse[at])
		for i := range target {
			target[i] = scale * signal[at+i]
		}
		dsp.Combine(match, target[:], signal[at-MaxLag:], 1)
		dsp.Rectify(match)
		dsp.Multiply(match, match, match)
		dsp.Multiply(match, match, inverse[at-MaxLag:])
	}
}

// centre is the index of the lag that, with its neighbours, suits the whole frame best.
func (m *matches) centre() int {
	var total [lagCount + 2]float32
	for i := range lagCount {
		total[i+1] = m[0][i] + m[1][i] + m[2][i] + m[3][i]
	}
	var smooth [lagCount]float32
	dsp.Combine(smooth[:], []float32{0.5, 1, 0.5}, total[:], 1)
	var best dsp.Rank
	for i, match := range &smooth {
		best = max(best, dsp.Ranked(match*(1+float32(shortBias*float32(i))), i))
	}
	return best.Index()
}

// contour finds, by the Viterbi algorithm, the lags around centre that cost the fewest bits.
func (m *matches) contour(centre int) (lags [Subframes]int) {
	const leastLeft, positive = 0.05, 5 * BitsPerOctave
	first, changes := min(max(centre-lagSpan/2, 0), lagCount-lagSpan), lagChangeTable(MaxLag-centre)
	var changeBits [2*lagSpan - 1]float32
	for i := range changeBits {
		changeBits[i] = changes.SignedCost(lagSpan - 1 - i)
	}
	var bits [lagSpan]float32
	var from [Subframes][lagSpan]int
	for s := range m {
		var left [lagSpan]float32
		for i := range left {
			left[i] = dsp.AtLeast(1-m[s][first+i], leastLeft)
		}
		dsp.Log2s(left[:])
		before := bits
		for i := range bits {
			best := dsp.Last
			for j, b := range &before {
				best = min(best, dsp.Ranked(b+changeBits[lagSpan-1+i-j], j))
			}
			from[s][i], bits[i] = best.Index(), best.Cost()+positive+float32(BitsPerOctave*left[i])
		}
	}
	best := dsp.Last
	for i, b := range &bits {
		best = min(best, dsp.Ranked(b, i))
	}
	for s, at := Subframes-1, best.Index(); s >= 0; s-- {
		lags[s], at = MaxLag-first-at, from[s][at]
	}
	return lags
}
