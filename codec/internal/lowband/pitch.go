package lowband

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/tables"
	"github.com/klms-voice/klms/codec/internal/tune"
)

const (
	lagCount     = MaxLag - MinLag + 1
	maxLagChange = 8
	// lagSpan lags around the frame's best are searched for a contour.
	lagSpan = maxLagChange + 1
)

var (
	pitchLow   = tune.F("PLOW", 0.8)
	pitchNoise = tune.F("PNOISE", 0.5)
	pitchFloor = tune.F("PFLOOR", 0.1)
	pitchLoss  = tune.F("PLOSS", 0.2)
	pitchWorth = tune.F("PWORTH", 1)
	lagWorth   = tune.F("LAGW", 1)
	shortBias  = tune.F("SHORT", 0.001)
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
var tapTerms = func() []float32 {
	count := len(tables.PitchTaps)
	m := make([]float32, len(TapProblem{})*count)
	for row, b := range tables.PitchTaps {
		for k, term := range TapTerms(b) {
			m[k*count+row] = term
		}
	}
	return m
}()

// BitsPerOctave is what halving a subframe's energy saves in pulses.
const BitsPerOctave = subframeSamples / 2

// choosePitch sets f's pitch predictor if one pays for its bits. residual
// holds the decoder's past and then the input; noise is the power of the
// coding noise that will be added to the latter.
func (e *Encoder) choosePitch(f *Frame, residual *[pitchReach + frameSamples]float32, noise float32) {
	// Low harmonics count most, as the pulses skimp on the high ones anyway.
	var signal [pitchReach + frameSamples + 8]float32
	dsp.Combine(signal[1:pitchReach+frameSamples], []float32{pitchLow, 1}, residual[:], 1)

	f.Lags = findLags(signal[:], noise)
	saved, previous := -pitchWorth*(LagTables[0].Cost(0)+lagCoarseBits), 0
	for s, lag := range f.Lags {
		e.Problems[s] = tapProblem(signal[:], s, lag, noise)
		var left [64]float32
		dsp.Combine(left[:len(tables.PitchTaps)], e.Problems[s][:], tapTerms, len(tables.PitchTaps))
		var lagBits float32
		if previous != 0 {
			lagBits = lagChangeTable(previous).SignedCost(lag - previous)
		}
		table := f.tapTable(s)
		least := float32(pitchWorth * table.Cost(0))
		f.Taps[s] = 0
		for row := 1; row < len(tables.PitchTaps); row++ {
			bits := float32(pitchWorth*(table.Cost(row)+lagBits)) + float32(BitsPerOctave*dsp.Log2(max(1+left[row], 1e-3)))
			if bits < least {
				f.Taps[s], least = row, bits
			}
		}
		if f.Taps[s] != 0 {
			previous = lag
		}
		saved -= least
	}
	if saved > 0 {
		f.Kind = Voiced
	} else {
		f.Taps = [Subframes]int{}
	}
}

// findLags returns the smooth contour of lags that predicts signal best.
func findLags(signal []float32, noise float32) (lags [Subframes]int) {
	// match[s][i] is the share of subframe s that the lag MaxLag-i explains.
	var match [Subframes][lagCount]float32
	var total [lagCount]float32
	for s := range match {
		target := signal[pitchReach+s*subframeSamples:][:subframeSamples]
		past := signal[pitchReach+s*subframeSamples-MaxLag:][:lagCount+subframeSamples]
		m := &match[s]
		dsp.Combine(m[:], target, past, 1)
		floor := float32(pitchFloor*noise*subframeSamples) + 1
		own, energy := dsp.Energy(target)+floor, dsp.Energy(past[:subframeSamples])+floor
		for i, c := range m {
			m[i] = c * (c + dsp.Abs(c)) / (2 * own * (dsp.Abs(energy) + 1))
			energy += float32(past[i+subframeSamples]*past[i+subframeSamples]) - float32(past[i]*past[i])
		}
		for i := 1; i < lagCount-1; i++ {
			total[i] += m[i] + float32(0.5*(m[i-1]+m[i+1]))
		}
	}
	centre, best := 0, float32(0)
	for i, t := range total {
		if t *= 1 + float32(shortBias*float32(i)); t > best {
			centre, best = i, t
		}
	}

	first := min(max(centre-lagSpan/2, 0), lagCount-lagSpan)
	changes := lagChangeTable(MaxLag - centre)
	var changeBits [2*lagSpan - 1]float32
	for i := range changeBits {
		changeBits[i] = lagWorth * changes.SignedCost(lagSpan-1-i)
	}
	var bits [lagSpan]float32
	var from [Subframes][lagSpan]int
	for s := range match {
		before := bits
		for i := range bits {
			least := float32(1e30)
			for j, b := range before {
				if b += changeBits[lagSpan-1+i-j]; b < least {
					least, from[s][i] = b, j
				}
			}
			bits[i] = least + float32(BitsPerOctave*dsp.Log2(max(1-match[s][first+i], 0.05)))
		}
	}
	at := 0
	for i := range bits {
		if bits[i] < bits[at] {
			at = i
		}
	}
	for s := Subframes - 1; s >= 0; s-- {
		lags[s], at = MaxLag-first-at, from[s][at]
	}
	return lags
}

func tapProblem(signal []float32, subframe, lag int, noise float32) (problem TapProblem) {
	start := subframe * subframeSamples
	target := signal[pitchReach+start:][:subframeSamples]
	past := signal[pitchReach+start-lag-PitchTaps/2:]
	energy := dsp.Energy(target)
	scale := 1 / (energy + float32(pitchFloor*noise*subframeSamples) + 1)

	// Samples of this frame will carry coding noise when they are read back. And
	// a filter that leans on the past carries the damage of a lost frame along.
	fresh := min(max(start+subframeSamples-lag, 0), subframeSamples)
	penalty := float32(pitchNoise*noise*float32(fresh))
	loss := float32(pitchLoss * energy)

	var products [8]float32
	dsp.Combine(products[:], target, past, 1)
	for i := range PitchTaps {
		problem[i] = -2 * scale * products[i]
	}
	k := PitchTaps
	for i := range PitchTaps {
		dsp.Combine(products[:], past[i:][:subframeSamples], past[i:], 1)
		problem[k] = scale * (products[0] + penalty + loss)
		for j := 1; i+j < PitchTaps; j++ {
			problem[k+j] = 2 * scale * (products[j] + loss)
		}
		k += PitchTaps - i
	}
	return problem
}
