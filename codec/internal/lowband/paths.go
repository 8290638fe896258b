package lowband

import (
	"math"

	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/entropy"
	"github.com/klms-voice/klms/codec/internal/lpc"
)

// paths is the best path into each state of the trellis, a lane each. The
// vector kernel addresses its fields by position: see asmgen.
type paths struct {
	cost     dsp.Vector
	branches [trellisStates]uint32 // the newest in bit 0
	recent   [trellisStates]activity
	// What the past errors add to the next error through the linear predictor,
	// and what they add to the next weighted error besides.
	carried, weighted dsp.Vector
	// What KLMS needs to follow the last extension.
	parents dsp.Indexes
	misses  dsp.Vector
	// errors is the input less the output, newest first, a vector for each sample.
	errors [weightingOrder * dsp.Lanes]float32

	predictor lpc.Predictor
	weights   [weightingOrder]float32
	// The inverse of the quantizer's step, KLMS's unit, and the step in that unit.
	perStep, unit, stepInUnits float32
	_                          float32 // to a whole vector
}

// A choice is what each path did at one sample.
type choice struct {
	pulse      [trellisStates]int32
	excitation dsp.Vector
	weighted   dsp.Vector // the error through the weighting filter
}

// A price is the cost of pulses on one grid, for each activity: of a zero, of a
// one, and of each further size.
type price struct{ zero, one, further dsp.Vector }

// prices holds both grids.
type prices [2]price

// set makes the prices those of a subframe's tables, where a bit costs so much.
func (p *prices) set(tables *pulseTables, bitCost float32) {
	for context := range tables {
		t, price, class := &tables[context], &p[context&1], context>>1
		one, three := t.SignedCost(1), t.SignedCost(3)
		price.zero[class], price.one[class], price.further[class] = bitCost*t.Cost(0), bitCost*one, 0.5*bitCost*dsp.Abs(three-one)
	}
}

// extend adds a sample to every path. predictions are those of KLMS. wanted is
// the excitation that would leave no error if the past had none, and forgiven
// is the part of the weighted error that does not count.
func (p *paths) extend(c *choice, predictions *dsp.Vector, prices *prices, wanted, forgiven float32) {
	if dsp.AVX2 {
		extendAVX2(p, c, predictions, prices, wanted, forgiven)
	} else {
		p.extendGo(c, predictions, prices, wanted, forgiven)
	}
}

func (p *paths) extendGo(c *choice, predictions *dsp.Vector, prices *prices, wanted, forgiven float32) {
	// Of the two pulses around a path's ideal value, one takes each branch.
	var cost [trellisStates][2]float32
	var size [trellisStates][2]int
	var sign [trellisStates]int
	for i := range trellisStates {
		state := trellisState(i)
		ideal := float32((wanted-forgiven+p.carried[i]+p.weighted[i])*p.perStep) - float32(p.unit*p.perStep*predictions[i])
		steps := dsp.Clamp(dsp.Abs(ideal), 0, entropy.MaxSigned)
		lower := int(float32(steps+float32(state.grid())) * 0.5)
		price, class := &prices[state.grid()], activityClass[uint8(p.recent[i])]
		upper := price.one[class] + float32(float32(lower)*price.further[class])
		bits := [2]float32{upper - price.further[class], upper}
		if lower == 0 {
			bits[0] = price.zero[class]
		}
		for up := range 2 {
			miss, branch := steps-float32(state.multiple(lower+up)), state.branch(lower+up)
			cost[i][branch] = p.cost[i] + bits[up] + float32(miss*miss)
			size[i][branch] = lower + up
		}
		sign[i] = 1 | int(int32(math.Float32bits(ideal))>>31)
	}

	var errors dsp.Vector
	branches, recent := p.branches, p.recent
	for i := range trellisStates {
		parent, branch := i>>1, i&1
		if cost[parent+trellisStates/2][branch] < cost[parent][branch] {
			parent += trellisStates / 2
		}
		pulse := sign[parent] * size[parent][branch]
		multiple := trellisState(parent).multiple(pulse)
		p.parents[i], p.cost[i] = int32(parent), cost[parent][branch]
		p.branches[i], p.recent[i] = branches[parent]<<1|uint32(branch), recent[parent].after(multiple)
		p.misses[i] = float32(float32(multiple) * p.stepInUnits)
		c.pulse[i], c.excitation[i] = int32(pulse), float32(p.unit*(predictions[parent]+p.misses[i]))
		errors[i] = wanted - c.excitation[i] + p.carried[parent]
		c.weighted[i] = errors[i] + p.weighted[parent]
	}
	p.inherit(&errors)
	p.filterErrors()
}

// inherit gives each path its parent's errors, and then its own newest. The lanes
// are written out because a turn of a loop is dear in WebAssembly.
func (p *paths) inherit(newest *dsp.Vector) {
	const mask = dsp.Lanes - 1
	from := &p.parents
	a, b, c, d, e, f, g, h := from[0]&mask, from[1]&mask, from[2]&mask, from[3]&mask, from[4]&mask, from[5]&mask, from[6]&mask, from[7]&mask
	for at := len(p.errors) - 2*dsp.Lanes; at >= 0; at -= dsp.Lanes {
		x := (*[2 * dsp.Lanes]float32)(p.errors[at : at+2*dsp.Lanes])
		x[8], x[9], x[10], x[11], x[12], x[13], x[14], x[15] = x[a], x[b], x[c], x[d], x[e], x[f], x[g], x[h]
	}
	copy(p.errors[:], newest[:])
}

func (p *paths) filterErrors() {
	dsp.Combine(p.carried[:], p.predictor[:], p.errors[:], dsp.Lanes)
	dsp.Combine(p.weighted[:], p.weights[:], p.errors[:], dsp.Lanes)
}
