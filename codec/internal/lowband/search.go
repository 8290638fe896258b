package lowband

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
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
	maxUndecided = 20
	// abandoned is the cost of a path that no longer counts.
	abandoned = 1e30
)

// A search finds the pulses with the least sum of weighted error and bits, by
// the Viterbi algorithm. Every path has its own KLMS filter and its own errors.
type search struct {
	paths   paths
	bank    klms.Bank
	choices [frameSamples]choice

	// Along the best path:
	predicted [frameSamples]float32              // by the pitch filter
	heard     [pitchReach + frameSamples]float32 // the weighted error
}

// choosePulses sets f.Pulses. residual holds the decoder's past and then the input;
// the latter is overwritten. thrift scales the worth of a bit.
func (e *Encoder) choosePulses(f *Frame, p *lpc.Predictor, residual *[pitchReach + frameSamples]float32, thrift float32) {
	s, decoder := &e.search, e.Decoder
	settings, unit := decoder.tune(f)
	s.bank.Fill(&decoder.filter)
	e.startPaths(f, p)
	s.paths.unit, s.paths.bitCost = unit, lambda*thrift
	copy(s.heard[:], s.heard[frameSamples:])
	input := [frameSamples]float32(residual[pitchReach:])

	for sub := range Subframes {
		step, costs := dsp.Exp2(f.logSubframeStep(sub)), &allPulseCosts[f.pulseScale(sub)]
		s.paths.perStep, s.paths.stepInUnits = 1/step, step/unit
		// Error that repeats with the pitch hides under the harmonics.
		repeat := float32(harmonic * f.PitchGain(sub))
		repeats, lag, undecided := [...]float32{repeat / 4, repeat / 2, repeat / 4}, MaxLag, maxUndecided
		if f.Taps[sub] != 0 {
			lag = f.Lags[sub]
			undecided = min(undecided, lag-PitchTaps/2-pitchBlock)
		}
		for n := sub * subframeSamples; n < (sub+1)*subframeSamples; n += pitchBlock {
			s.decide(f, residual, n, undecided)
			*(*[pitchBlock]float32)(s.predicted[n:]) = f.predictPitch(residual, n)
			var forgiven [pitchBlock]float32
			dsp.Combine(forgiven[:], repeats[:], s.heard[pitchReach+n-lag-1:], 1)
			for i := n; i < n+pitchBlock; i++ {
				s.paths.extend(&s.choices[i], s.bank.Predictions(), costs, input[i]-s.predicted[i], forgiven[i-n])
				s.bank.Step(&s.paths.parents, &s.paths.misses, settings)
			}
		}
	}
	s.decide(f, residual, frameSamples, 0)
}

// startPaths leaves one path, in state 0, with the errors of the frames before.
func (e *Encoder) startPaths(f *Frame, predictor *lpc.Predictor) {
	w, p := f.weighting(predictor), &e.search.paths
	if f.Kind == Backward && bgamma > 0 {
		own := e.lsf.Predictor()
		own = own.Widened(bgamma)
		var padded [lpc.Order + len(w)]float32
		copy(padded[lpc.Order:], w[:])
		own.Residual(w[:], padded[:])
	}
	*p = paths{predictor: *predictor, weights: [weightingOrder]float32(w[1:]), cost: dsp.Broadcast(abandoned)}
	p.cost[0] = 0
	input := e.latest(weightingOrder)
	for age := range weightingOrder {
		miss := input[weightingOrder-1-age] - e.Decoder.history[HistorySamples-1-age]
		*(*dsp.Vector)(p.errors[age*dsp.Lanes:]) = dsp.Broadcast(miss)
	}
	p.filterErrors()
	recent := f.firstActivity()
	for state := range p.recent {
		p.recent[state] = recent
	}
}

// decide follows the best path back from sample n, writes down what it did,
// and abandons the paths that left it more than undecided samples ago. The
// pitch filter can then read one past for all that remain.
func (s *search) decide(f *Frame, residual *[pitchReach + frameSamples]float32, n, undecided int) {
	p, best := &s.paths, 0
	for state, cost := range &p.cost {
		if cost < p.cost[best] {
			best = state
		}
	}
	path, least := p.branches[best], p.cost[best]
	for state := range p.cost {
		p.cost[state] -= least
		if (p.branches[state]^path)>>undecided != 0 {
			p.cost[state] = abandoned
		}
	}
	for i := n - 1; i >= max(n-maxUndecided-pitchBlock, 0); i-- {
		c, state := &s.choices[i], path%trellisStates
		f.Pulses[i] = int16(c.pulse[state])
		residual[pitchReach+i], s.heard[pitchReach+i] = s.predicted[i]+c.excitation[state], c.weighted[state]
		path >>= 1
	}
}
