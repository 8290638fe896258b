package lowband

import (
	"unsafe"
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/entropy"
	"github.com/klms-voice/klms/codec/internal/klms"
	"github.com/klms-voice/klms/codec/internal/lpc"
	"github.com/klms-voice/klms/codec/internal/tune"
)

var (
	lambda   = tune.F("LAMBDA", 0.5)
	harmonic = tune.F("HARM", 0.3)
)

const (
	// maxUndecided is the most samples for which rival paths are kept.
	maxUndecided = 24
	// abandoned is the cost of a path that no longer counts.
	abandoned = 1e30
)

// A search finds the pulses with the least sum of weighted error and bits, by
// the Viterbi algorithm. The best path into each state of the trellis has one
// lane, with its own KLMS filter and its own memory of errors.
type search struct {
	bank     klms.Bank
	errors   errorMemory
	cost     dsp.Vector
	branches [trellisStates]uint64 // each path's branches, the newest in bit 0
	recent   [trellisStates]activity

	// For each sample, what the path into each state did there.
	pulses      [frameSamples][trellisStates]int16
	excitations [frameSamples]dsp.Vector
	weighted    [frameSamples]dsp.Vector

	// Along the best path:
	predicted [frameSamples]float32              // by the pitch filter
	heard     [pitchReach + frameSamples]float32 // the weighted error
}

// run sets f.Pulses. residual holds the decoder's past and then the input; the
// latter is overwritten. thrift scales the worth of a bit.
func (s *search) run(f *Frame, p *lpc.Predictor, e *Encoder, residual *[pitchReach + frameSamples]float32, thrift float32) {
	decoder := e.Decoder
	settings, unit := decoder.tune(f)
	s.bank.Fill(&decoder.filter)
	s.start(f, p, e)
	input := [frameSamples]float32(residual[pitchReach:])

	for n := 0; n < frameSamples; n += pitchBlock {
		sub := n / subframeSamples
		undecided := maxUndecided
		if f.Taps[sub] != 0 {
			undecided = min(undecided, f.Lags[sub]-PitchTaps/2-pitchBlock)
		}
		s.decide(f, residual, n, undecided)
		*(*[pitchBlock]float32)(s.predicted[n:]) = f.predictPitch(residual, n)

		step, tables := dsp.Exp2(f.logSubframeStep(sub)), f.pulseTables(sub)
		echo := harmonic * f.PitchGain(sub)
		for i := n; i < n+pitchBlock; i++ {
			var past float32
			if f.Taps[sub] != 0 {
				h := s.heard[pitchReach+i-f.Lags[sub]-1:]
				past = echo * (0.25*h[0] + 0.5*h[1] + 0.25*h[2])
			}
			s.extend(i, input[i]-s.predicted[i], past, step, unit, lambda*thrift, tables, settings)
		}
	}
	s.decide(f, residual, frameSamples, 0)
}

func (s *search) start(f *Frame, p *lpc.Predictor, e *Encoder) {
	w := f.weighting(p)
	const reach = WindowSamples - frameSamples
	var missed [reach]float32
	for i := range missed {
		missed[i] = e.input[i] - e.Decoder.history[HistorySamples-reach+i]
	}
	s.errors.fill(p, &w, missed[reach-weightingOrder:])
	copy(s.heard[:], s.heard[frameSamples:])
	for state := range trellisStates {
		s.cost[state], s.branches[state], s.recent[state] = abandoned, 0, f.firstActivity()
	}
	s.cost[0] = 0
}

// decide follows the best path back from sample n, writes down what it did,
// and abandons the paths that left it more than undecided samples ago. The
// pitch filter can then read one past for all that remain.
func (s *search) decide(f *Frame, residual *[pitchReach + frameSamples]float32, n, undecided int) {
	best := 0
	for state, cost := range s.cost {
		if cost < s.cost[best] {
			best = state
		}
	}
	path, least := s.branches[best], s.cost[best]
	for state := range s.cost {
		s.cost[state] -= least
		if (s.branches[state]^path)>>undecided != 0 {
			s.cost[state] = abandoned
		}
	}
	for i := n - 1; i >= max(n-maxUndecided-pitchBlock, 0); i-- {
		state := path >> (n-1-i) % trellisStates
		f.Pulses[i] = s.pulses[i][state]
		residual[pitchReach+i] = s.predicted[i] + s.excitations[i][state]
		s.heard[pitchReach+i] = s.weighted[i][state]
	}
}

// extend adds sample n to every path. wanted is the excitation that would
// leave no error; echo is the part of the weighted error that is forgiven
// because it repeats with the pitch.
func (s *search) extend(n int, wanted, echo, step, unit, bitCost float32, tables *pulseTables, settings *klms.Settings) {
	var costs [trellisStates][2]float32
	var pulses [trellisStates][2]int
	perStep := 1 / step
	for i := range trellisStates {
		state := trellisState(i)
		ideal := (wanted - echo + s.errors.carried[i] + s.errors.weighted[i] - float32(unit*s.bank.Predictions()[i])) * perStep
		size := min(dsp.Abs(ideal), entropy.MaxSigned)
		lower := int(float32(size+float32(state.grid())) * 0.5)
		table := tables.table(s.recent[i], state)
		for pulse := lower; pulse < lower+2; pulse++ {
			miss := size - float32(state.multiple(pulse))
			signed := pulse
			if ideal < 0 {
				signed = -pulse
			}
			branch := state.branch(pulse)
			costs[i][branch] = s.cost[i] + float32(miss*miss) + float32(bitCost*table.SignedCost(signed))
			pulses[i][branch] = signed
		}
	}
	var parents dsp.Indexes
	var misses, errors dsp.Vector
	branches, recent := s.branches, s.recent
	for i := range trellisStates {
		parent, branch := i>>1, i&1
		if costs[parent+4][branch] < costs[parent][branch] {
			parent += 4
		}
		pulse := pulses[parent][branch]
		multiple := trellisState(parent).multiple(pulse)
		parents[i], s.cost[i] = int32(parent), costs[parent][branch]
		s.branches[i], s.recent[i] = branches[parent]<<1|uint64(branch), recent[parent].after(multiple)
		misses[i] = float32(multiple) * (step / unit)
		excitation := float32(unit * (s.bank.Predictions()[parent] + misses[i]))
		errors[i] = wanted - excitation + s.errors.carried[parent]
		s.pulses[n][i], s.excitations[n][i], s.weighted[n][i] = int16(pulse), excitation, errors[i]+s.errors.weighted[parent]
	}
	s.bank.Step(&parents, &misses, settings)
	s.errors.push(&parents, &errors)
}

// An errorMemory holds each path's latest errors, the input less the output.
type errorMemory struct {
	past [weightingOrder]dsp.Vector // newest first
	// What the past adds to the next error through the linear predictor, and to
	// the next weighted error besides.
	carried, weighted dsp.Vector
	predictor         lpc.Predictor
	weights           [weightingOrder]float32
}

func (m *errorMemory) fill(p *lpc.Predictor, w *weighting, past []float32) {
	m.predictor, m.weights = *p, [weightingOrder]float32(w[1:])
	for _, e := range past {
		m.push(&dsp.Indexes{}, &dsp.Vector{e, e, e, e, e, e, e, e})
	}
}

func (m *errorMemory) push(parents *dsp.Indexes, errors *dsp.Vector) {
	for k := weightingOrder - 1; k > 0; k-- {
		for i, parent := range parents {
			m.past[k][i] = m.past[k-1][parent&7]
		}
	}
	m.past[0] = *errors
	flat := unsafeFlat(&m.past)
	dsp.Combine(m.carried[:], m.predictor[:], flat, dsp.Lanes)
	dsp.Combine(m.weighted[:], m.weights[:], flat, dsp.Lanes)
}
func unsafeFlat(p *[weightingOrder]dsp.Vector) []float32 { return (*[weightingOrder*8]float32)(unsafe.Pointer(p))[:] }
