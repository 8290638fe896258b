package lowband

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/entropy"
)

// Pulses are trellis coded. Each is read on one of two grids, the even
// multiples of the step or zero and the odd ones, and the parity of each pulse
// steers an eight-state machine that picks the grid for the next. The encoder
// searches the paths, and gets nearly the error of the fine step for the bits
// of the coarse one.

// A trellisState is the last three branches taken, the newest in bit 0.
type trellisState uint8

const trellisStates = 8

// grid is 0 for the even multiples and 1 for the odd ones.
func (t trellisState) grid() int { return int(t >> 1 & 1) }

// branch is the branch that a pulse takes. It is its own inverse: given a
// branch, it is the parity that a pulse needs to take it.
func (t trellisState) branch(pulse int) int { return (pulse ^ int(t) ^ int(t>>2)) & 1 }

func (t trellisState) next(pulse int) trellisState {
	return (t<<1 | trellisState(t.branch(pulse))) % trellisStates
}

// multiple is the value of a pulse in steps.
func (t trellisState) multiple(pulse int) int {
	sign := pulse>>31 | int(uint32(-pulse)>>31)
	return 2*pulse - t.grid()*sign
}

// An activity is a running mean of recent pulse sizes, in 1/16 steps.
type activity int32

const (
	pulseScales = 12
	activities  = 8
	// maxActivity stands for all larger values.
	maxActivity = 255
)

// after takes in a pulse of so many steps.
func (a activity) after(multiple int) activity {
	size := activity(min(max(multiple, -multiple)*16, maxActivity))
	return a + (size-a)>>2
}

// activityClass sorts activities into classes about 3 dB apart.
var activityClass = func() (class [maxActivity + 1]uint8) {
	for a := range class {
		for _, bound := range [activities - 1]int{2, 6, 11, 18, 28, 44, 72} {
			if a >= bound {
				class[a]++
			}
		}
	}
	return class
}()

// context picks one of a subframe's tables.
func (a activity) context(t trellisState) int { return 2*int(activityClass[uint8(a)]) + t.grid() }

// pulseTables holds a subframe's tables.
type pulseTables [activities * 2]entropy.Table

func tablesOfScale(scale int) *pulseTables {
	return (*pulseTables)(PulseTables[scale*len(pulseTables{}):])
}

// pulseTables picks a subframe's tables, by how large its excitation is against its step.
func (f *Frame) pulseTables(subframe int) *pulseTables {
	scale := min(max(dsp.Round(2*(f.LogExcitation(subframe)-f.logSubframeStep(subframe)))+3, 0), pulseScales-1)
	if f.Kind == Backward {
		scale += pulseScales
	}
	return tablesOfScale(scale)
}

// firstActivity is what the first subframe's level leads one to expect.
func (f *Frame) firstActivity() activity {
	return activity(min(dsp.Exp2(f.LogExcitation(0)-f.logSubframeStep(0))*12, maxActivity))
}

func (f *Frame) codePulses(c *entropy.Coder) {
	var state trellisState
	recent := f.firstActivity()
	for s := range Subframes {
		tables := f.pulseTables(s)
		pulses := f.Pulses[s*subframeSamples:][:subframeSamples]
		for n := range pulses {
			pulse := c.Signed(&tables[recent.context(state)], int(pulses[n]))
			pulses[n], recent, state = int16(pulse), recent.after(state.multiple(pulse)), state.next(pulse)
		}
	}
}
