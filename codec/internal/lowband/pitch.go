package lowband

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/entropy"
	"github.com/klms-voice/klms/codec/internal/tables"
)

const (
	// lowEmphasis is the second tap of a low-pass filter for the search. Low
	// harmonics count most, as the pulses skimp on the high ones anyway.
	lowEmphasis = 0.8
	// noiseReadBack is the share of the coding noise that a filter reads back, and
	// noiseFloor the share below which a signal is not worth predicting.
	noiseReadBack, noiseFloor = 0.5, 0.1
	// lossCaution holds filters back from leaning on the past, which carries the
	// damage of a lost frame along.
	lossCaution = 0.2

	// PitchFilters is the size of the codebook.
	PitchFilters = 32
	// BitsPerOctave is what halving a subframe's energy saves in pulses.
	BitsPerOctave = subframeSamples / 2
)

// A TapProblem gives the energy that a pitch filter b leaves in a subframe,
// as a share of the energy with no filter: 1 + TapTerms(b) · problem.
type TapProblem [PitchTaps + PitchTaps*(PitchTaps+1)/2]float32

// TapTerms lists b and then its products in pairs.
func TapTerms(b []float32) (terms TapProblem) {
	k := copy(terms[:], b)
	for i := range b {
		for j := i; j < len(b); j++ {
			terms[k] = b[i] * b[j]
			k++
		}
	}
	return terms
}

// tapTerms has a row for each term and a column for each filter.
var tapTerms = func() (m [len(TapProblem{}) * PitchFilters]float32) {
	for row, b := range tables.PitchTaps {
		for k, term := range TapTerms(b) {
			m[k*PitchFilters+row] = term
		}
	}
	return m
}()

// A pitchSignal is the past and the frame, as the search sees them, with room to read whole vectors.
type pitchSignal [pitchReach + frameSamples + dsp.Lanes]float32

// choosePitch sets f's pitch predictor if one pays for its bits. noise is the
// power of the coding noise that the frame will get.
func (e *Encoder) choosePitch(f *Frame, noise float32) {
	var signal pitchSignal
	dsp.Combine(signal[1:pitchReach+frameSamples], []float32{lowEmphasis, 1}, e.residual[:], 1)

	f.Lags = findLags(&signal, noise)
	saved, previous := -(LagTables[0].Cost(0) + lagFineBits), 0
	for s, lag := range f.Lags {
		e.Problems[s] = tapProblem(&signal, s, lag, noise)
		var lagBits float32
		if previous != 0 {
			lagBits = lagChangeTable(previous).SignedCost(lag - previous)
		}
		var bits float32
		if f.Taps[s], bits = e.Problems[s].solve(f.tapTable(s), lagBits); f.Taps[s] != 0 {
			previous = lag
		}
		saved -= bits
	}
	if saved > 0 {
		f.Kind = Voiced
	} else {
		f.Taps = [Subframes]int{}
	}
}

// solve returns the filter that adds the fewest bits to the frame, and how many.
func (problem *TapProblem) solve(table *entropy.Table, lagBits float32) (row int, bits float32) {
	const leastLeft, positive = 1.0 / 1024, 10 * BitsPerOctave
	var left [PitchFilters]float32
	dsp.Combine(left[:], problem[:], tapTerms[:], PitchFilters)
	for row := range left {
		left[row] = dsp.AtLeast(1+left[row], leastLeft)
	}
	dsp.Log2s(left[:])
	best := dsp.Ranked(table.Cost(0)+positive, 0)
	for row := 1; row < PitchFilters; row++ {
		best = min(best, dsp.Ranked(table.Cost(row)+lagBits+positive+float32(BitsPerOctave*left[row]), row))
	}
	return best.Index(), best.Cost() - positive
}

func tapProblem(signal *pitchSignal, subframe, lag int, noise float32) (problem TapProblem) {
	start := subframe * subframeSamples
	target := signal[pitchReach+start:][:subframeSamples]
	past := signal[pitchReach+start-lag-PitchTaps/2:]
	energy := dsp.Energy(target)
	scale := 1 / (energy + float32(noiseFloor*noise*subframeSamples) + 1)

	// Samples of this frame will carry coding noise when they are read back.
	fresh := min(max(start+subframeSamples-lag, 0), subframeSamples)
	penalty := float32(noiseReadBack * noise * float32(fresh))
	loss := float32(lossCaution * energy)

	var products [dsp.Lanes]float32
	dsp.Combine(products[:], target, past, 1)
	for i := range PitchTaps {
		problem[i] = -2 * scale * products[i]
	}
	dsp.Combine(products[:], past[:subframeSamples], past, 1)
	k := PitchTaps
	for i := range PitchTaps {
		problem[k] = scale * (products[0] + penalty + loss)
		for j := 1; i+j < PitchTaps; j++ {
			problem[k+j] = 2 * scale * (products[j] + loss)
		}
		k += PitchTaps - i
		// The next tap's products are these, a sample later.
		for j := range PitchTaps - 1 - i {
			products[j] += float32(past[i+subframeSamples]*past[i+j+subframeSamples]) - float32(past[i]*past[i+j])
		}
	}
	return problem
}
