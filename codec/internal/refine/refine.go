// Package refine codes the waveform of whatever the core and the side
// information leave out: the low band's error and the high band itself.
//
// It visits groups of four MDCT bins again and again, the most audible first.
// The first visit quantizes a group coarsely and each later one halves its cells.
// The stream can stop at any byte, and nothing in it carries over to another frame.
package refine

import (
	"math/bits"

	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/entropy"
	"github.com/klms-voice/klms/codec/internal/mdct"
)

// The two bands.
const (
	Low = iota
	High
	bands
)

const (
	bandGroups = mdct.Blocks * mdct.Groups
	// Groups take their turns in rounds 1.5 dB apart, so each returns every fourth round.
	roundsPerVisit = 4
	rounds         = maxVisits * roundsPerVisit
)

// A Plan is what both ends know before the refinement starts.
type Plan struct {
	// Expected is the level of what there is to code.
	Expected [bands]mdct.Levels
	// Tolerated is the level of error that would sound equally bad in every group.
	Tolerated [bands]mdct.Levels
}

// A groupSet has a bit for each group of each band.
type groupSet [bands]uint64

// schedule returns the groups that each round visits for the first time.
func (p *Plan) schedule() (joining [rounds + 1]groupSet) {
	var need [bands][bandGroups]int
	most := -1 << 30
	for band := range need {
		for i, level := range &p.Expected[band] {
			need[band][i] = dsp.Round(roundsPerVisit * (level - p.Tolerated[band][i]))
			most = max(most, need[band][i])
		}
	}
	for band := range need {
		for i, n := range &need[band] {
			joining[min(most-n, rounds)][band] |= 1 << i
		}
	}
	return joining
}

// A Refinement is the waveform layers of one frame.
type Refinement struct {
	groups [bands][bandGroups]group
	// exact is what a writer has to say.
	exact [bands][bandGroups]cells
}

// Load sets what to write.
func (r *Refinement) Load(plan *Plan, spectra *[bands]mdct.Spectrum) {
	for band := range r.exact {
		var scales mdct.Levels
		for i, level := range &plan.Expected[band] {
			scales[i] = -level
		}
		dsp.Exp2s(scales[:])
		for i, scale := range &scales {
			r.exact[band][i] = cellsOf(spectra[band].Group(i), scale)
		}
	}
}

// Code writes or reads until c is exhausted.
func (r *Refinement) Code(c *entropy.Coder, plan *Plan) {
	r.groups = [bands][bandGroups]group{}
	joining := plan.schedule()
	var returning [roundsPerVisit]groupSet
	busy := 0
	for round := 0; round < rounds && !c.Exhausted(); round++ {
		turn := &returning[round%roundsPerVisit]
		for band := range bands {
			groups, exact := &r.groups[band], &r.exact[band]
			for set := joining[round][band]; set != 0; set &= set - 1 {
				i := bits.TrailingZeros64(set)
				busy = groups[i].quantize(c, &FirstTables[band*busyContexts+busy], exact[i])
			}
			for set := turn[band]; set != 0; set &= set - 1 {
				i := bits.TrailingZeros64(set)
				groups[i].halve(c, band, exact[i])
			}
			turn[band] |= joining[round][band]
		}
	}
}

// AddTo adds what was read of a band to dst, and reports whether there was
// any. It sets room to the RMS, against the expected one, of what each bin
// that it reached still lacks: 0 if the bin is known not to be zero.
func (r *Refinement) AddTo(dst, room *mdct.Spectrum, plan *Plan, band int) (reached bool) {
	scales := plan.Expected[band]
	dsp.Exp2s(scales[:])
	for i := range r.groups[band] {
		if g := &r.groups[band][i]; g.visits > 0 {
			g.addTo(dst.Group(i), room.Group(i), scales[i])
			reached = true
		}
	}
	return reached
}
