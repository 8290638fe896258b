// Package refine codes the waveform of whatever the core and the side
// information leave out: the low band's error and the high band itself.
//
// It visits groups of MDCT bins again and again, the most audible first. The
// first visit quantizes a group coarsely and each later one halves its cells.
// The stream can stop at any byte, and nothing in it carries over to another frame.
package refine

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/entropy"
	"github.com/klms-voice/klms/codec/internal/mdct"
	"github.com/klms-voice/klms/codec/internal/tables"
	"github.com/klms-voice/klms/codec/internal/tune"
)

// The two bands.
const (
	Low = iota
	High
	bands
)

const (
	groupCount = bands * mdct.Blocks * mdct.Groups
	// Groups take their turns in rounds 1.5 dB apart, so each returns every fourth round.
	roundsPerVisit = 4
	maxVisits      = 10
	// Later visits share the tables of this one.
	lastModelledVisit = 3
)

var (
	deadZone  = tune.F("DZ", 1.2)
	firstCell = tune.F("CELL", 1.6)
	centroid  = tune.F("CENT", 0.06)
	zeroRoom  = tune.F("ZROOM", 0.3)
)

// The entropy tables of the refinement.
var (
	// FirstTables code the first visit, by band and by the sizes of the two bins before.
	FirstTables = entropy.NewFamily(bands*3, 12, tables.FirstVisit)
	// WakeTables code whether a bin that was zero so far is still zero, negative or
	// positive, by band, visit and how many of its group are not zero.
	WakeTables = entropy.NewFamily(bands*lastModelledVisit*mdct.GroupBins, 3, tables.Wake)
	// HalfTables code in which half of its cell a bin lies, by band and visit.
	HalfTables = entropy.NewFamily(bands*lastModelledVisit, 2, tables.Half)
)

// A Plan is what both ends know before the refinement starts.
type Plan struct {
	// Expected is the level of what there is to code.
	Expected [bands]mdct.Levels
	// Tolerated is the level of error that would sound equally bad in every group.
	Tolerated [bands]mdct.Levels
}

// A group is the state of GroupBins bins. Sizes are in units of its expected RMS.
type group struct {
	exact  [mdct.GroupBins]float32 // known to the writer only
	floor  [mdct.GroupBins]float32 // the size is at least this, or 0
	width  [mdct.GroupBins]float32 // and at most this much more
	sign   [mdct.GroupBins]int8
	visits int
	band   int
	round  int // of the next visit; rounds count down
}

// A Refinement is the waveform layers of one frame.
type Refinement struct {
	groups [groupCount]group
	recent int // the sizes of the last two bins on a first visit, two bits each
}

func place(i int) (band, block, g int) {
	return i / (mdct.Blocks * mdct.Groups), i / mdct.Groups % mdct.Blocks, i % mdct.Groups
}

// Load sets what to write.
func (r *Refinement) Load(plan *Plan, spectra *[bands]mdct.Spectrum) {
	for i := range r.groups {
		band, block, g := place(i)
		scale := dsp.Exp2(-plan.Expected[band][block][g])
		for k := range mdct.GroupBins {
			r.groups[i].exact[k] = dsp.Clamp(scale*spectra[band][block][g*mdct.GroupBins+k], -entropy.MaxSigned, entropy.MaxSigned)
		}
	}
}

// Code writes or reads until c is exhausted.
func (r *Refinement) Code(c *entropy.Coder, plan *Plan) {
	var turns [roundsPerVisit][groupCount]uint8
	var counts [roundsPerVisit]int
	first := -1 << 30
	for i := range r.groups {
		band, block, g := place(i)
		round := dsp.Round(roundsPerVisit * (plan.Expected[band][block][g] - plan.Tolerated[band][block][g]))
		r.groups[i] = group{exact: r.groups[i].exact, band: band, round: round}
		turn := round & (roundsPerVisit - 1)
		turns[turn][counts[turn]] = uint8(i)
		counts[turn]++
		first = max(first, round)
	}
	r.recent = 0
	for round := first; round > first-maxVisits*roundsPerVisit; round-- {
		turn := round & (roundsPerVisit - 1)
		for _, i := range turns[turn][:counts[turn]] {
			g := &r.groups[i]
			switch {
			case c.Exhausted():
				return
			case g.round != round:
				continue
			case g.visits == 0:
				r.quantize(c, g)
			default:
				g.halve(c)
			}
			g.visits++
			g.round -= roundsPerVisit
		}
	}
}

func (r *Refinement) quantize(c *entropy.Coder, g *group) {
	for k, x := range g.exact {
		cell := int(max(dsp.Abs(x)-deadZone+firstCell, 0) / firstCell)
		if x < 0 {
			cell = -cell
		}
		cell = c.Signed(&FirstTables[g.band*3+min(r.recent&3+r.recent>>2&3, 2)], cell)
		if c.Exhausted() {
			return
		}
		size := max(cell, -cell)
		r.recent = r.recent<<2 | min(size, 2)
		g.width[k] = deadZone
		if cell != 0 {
			g.sign[k], g.floor[k], g.width[k] = int8(cell/size), deadZone+float32(firstCell*float32(size-1)), firstCell
		}
	}
}

func (g *group) halve(c *entropy.Coder) {
	context, awake := g.band*lastModelledVisit+min(g.visits, lastModelledVisit)-1, 0
	for _, sign := range g.sign {
		awake += int(sign & 1)
	}
	for k, x := range g.exact {
		half, upper := float32(0.5*g.width[k]), 0
		if dsp.Abs(x) >= g.floor[k]+half {
			upper = 1
		}
		sign := g.sign[k]
		if sign != 0 {
			upper = c.Symbol(&HalfTables[context], upper)
		} else {
			if x > 0 {
				upper *= 2
			}
			symbol := c.Symbol(&WakeTables[context*mdct.GroupBins+awake], upper)
			sign, upper = [...]int8{0, -1, 1}[symbol], (symbol+1)/2
		}
		if c.Exhausted() {
			return
		}
		g.sign[k], g.width[k] = sign, half
		g.floor[k] += float32(half * float32(upper))
	}
}

// AddTo adds what was read of a band to dst, and reports whether there was
// any. It sets room to the RMS, against the expected one, of what each bin
// still lacks: 1 if it was never reached and 0 if it is known not to be zero.
func (r *Refinement) AddTo(dst, room *mdct.Spectrum, plan *Plan, band int) (any bool) {
	for block := range dst {
		for i := range mdct.Groups {
			g := &r.groups[(band*mdct.Blocks+block)*mdct.Groups+i]
			bins, lacks := dst[block][i*mdct.GroupBins:][:mdct.GroupBins], room[block][i*mdct.GroupBins:][:mdct.GroupBins]
			scale := dsp.Exp2(plan.Expected[band][block][i])
			for k, width := range g.width {
				lacks[k] = 1
				if width == 0 {
					continue
				}
				any = true
				lacks[k] = float32(zeroRoom*width) * float32(1-g.sign[k]&1)
				// Small values are likelier, so a cell's mean lies below its middle.
				size := g.floor[k] + float32(width*(0.5-float32(centroid*float32(width*min(g.floor[k]+0.5, 2)))))
				bins[k] += float32(float32(scale*size) * float32(g.sign[k]))
			}
		}
	}
	return any
}
