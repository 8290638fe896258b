package lowband

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/klms"
)

const (
	// bitCost is the squared error, in steps, that a bit is worth.
	bitCost = 0.5
	// harmonicShare of the error that repeats with the pitch hides under the harmonics.
	harmonicShare = 0.3
	// backwardGamma sets how far a backward frame's noise follows the formants.
	backwardGamma = 0.5
	// maxUndecided is the most samples for which rival paths are kept.
	maxUndecided = 20
	// abandoned is the cost of a path that no longer counts.
	abandoned = 1e30
)

// A search finds the pulses with the least sum of weighted error and bits, by
// the Viterbi algorithm. Every path has its own KLMS filter and its own errors.
type search struct {
	prices  prices
	choices [frameSamples]choice
	paths   paths
	bank    klms.Bank
	best    int // the state of the best path
	decided int // how many samples all paths agree on

	// Along the best path:
	predicted [frameSamples]float32              // by the pitch filter
	heard     [pitchReach + frameSamples]float32 // the weighted error
}

// choosePulses sets f.Pulses, and replaces the input's residual by the decoder's.
// thrift scales the worth of a bit.
func (e *Encoder) choosePulses(f *Frame, thrift float32) {
	s, decoder := &e.search, e.decoder
	settings, unit := decoder.tune(f)
	s.bank.Start(&decoder.filter)
	e.startPaths(f)
	s.paths.unit, s.decided = unit, 0
	copy(s.heard[:], s.heard[frameSamples:])
	input := [frameSamples]float32(e.residual[pitchReach:])

	for sub := range Subframes {
		step := dsp.Exp2(f.logSubframeStep(sub))
		s.paths.perStep, s.paths.stepInUnits = 1/step, step/unit
		s.prices.set(f.pulseTables(sub), bitCost*thrift)
		repeat := float32(harmonicShare * f.PitchGain(sub))
		repeats, lag, undecided := [...]float32{repeat / 4, repeat / 2, repeat / 4}, MaxLag, maxUndecided
		if f.Taps[sub] != 0 {
			lag = f.Lags[sub]
			undecided = min(undecided, lag-PitchTaps/2-pitchBlock)
		}
		for n := sub * subframeSamples; n < (sub+1)*subframeSamples; n += pitchBlock {
			s.decide(f, &e.residual, n, undecided)
			f.predictPitch(s.predicted[n:][:pitchBlock], &e.residual, n)
			var forgiven [pitchBlock]float32
			dsp.Combine(forgiven[:], repeats[:], s.heard[pitchReach+n-lag-1:], 1)
			for i := n; i < n+pitchBlock; i++ {
				s.paths.extend(&s.choices[i], s.bank.Predictions(), &s.prices, input[i]-s.predicted[i], forgiven[i-n])
				s.bank.Step(&s.paths.parents, &s.paths.misses, settings)
			}
		}
	}
	s.decide(f, &e.residual, frameSamples, 0)
}

// startPaths leaves one path, in state 0, with the errors of the frames before.
func (e *Encoder) startPaths(f *Frame) {
	w, p := f.weighting(), &e.search.paths
	if f.Kind == Backward {
		w = w.under(&e.fitted, backwardGamma)
	}
	*p = paths{predictor: f.Predictor, weights: [weightingOrder]float32(w[1:]), cost: dsp.Broadcast(abandoned)}
	p.cost[0], p.recent[0] = 0, f.firstActivity()
	input := e.latest(weightingOrder)
	for age := range weightingOrder {
		p.errors[age*dsp.Lanes] = input[weightingOrder-1-age] - e.decoder.history[HistorySamples-1-age]
	}
	p.filterErrors()
}

// decide abandons the paths that left the best one more than undecided samples
// before sample n, and writes down what the rest agree on. The pitch filter can
// then read one past for all of them.
func (s *search) decide(f *Frame, residual *residuals, n, undecided int) {
	p, best := &s.paths, dsp.Last
	for state, cost := range &p.cost {
		best = min(best, dsp.Ranked(dsp.Abs(cost), state))
	}
	s.best = best.Index()
	path, least := p.branches[s.best], best.Cost()
	penalty := [2]float32{0, abandoned}
	for state := range p.cost {
		p.cost[state] += penalty[min((p.branches[state]^path)>>undecided, 1)] - least
	}
	for ; s.decided < n-undecided; s.decided++ {
		i := s.decided
		c, state := &s.choices[i], path>>(n-1-i)%trellisStates
		f.Pulses[i] = int16(c.pulse[state])
		residual[pitchReach+i], s.heard[pitchReach+i] = s.predicted[i]+c.excitation[state], c.weighted[state]
	}
}
