// Package abwe is artificial bandwidth extension: it estimates the high band's
// parameters from the low band when they were cut.
//
// A small network, trained on many talkers, gives the intensities. It errs on
// the quiet side, as too much high band sounds worse than too little. Much of
// its error is the talker's own voice and microphone, so every frame whose
// side information does arrive trains a correction to its last layer.
package abwe

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/frame"
	"github.com/klms-voice/klms/codec/internal/highband"
	"github.com/klms-voice/klms/codec/internal/lowband"
	"github.com/klms-voice/klms/codec/internal/mdct"
	"github.com/klms-voice/klms/codec/internal/tables"
	"github.com/klms-voice/klms/codec/internal/tune"
)

var (
	learnRate     = tune.F("LEARN", 0.1)
	caution       = tune.F("CAUTION", 0.6)
	carryOver     = tune.F("CARRY", 0.6)
	biasInput     = tune.F("BIASIN", 3)
	studyInterval = tune.I("STUDY", 3)
	shift         = tune.F("ABSHIFT", 0)
)

// rolloff is in octaves. Above 7 kHz talkers and microphones differ too much
// for a guess to help, so the estimate fades there.
var rolloff = [highband.Bands]float32{6: tune.F("R6", 0), 7: tune.F("R7", -2), 8: tune.F("R8", -3)}

// correctionWidth is highband.Bands, padded to whole vectors.
const correctionWidth = 2 * dsp.Lanes

// An Extender estimates for one talker.
type Extender struct {
	listener Listener
	features Features
	hidden   [Hidden + 1]float32 // the last is a constant, for a bias
	// correction is learnt in the call. It has a row for each hidden unit, and is
	// the same for both blocks.
	correction [(Hidden + 1) * correctionWidth]float32
	// carry is by how much the estimate missed the last received frame. It
	// fades over the next estimates, so that the level does not jump.
	carry [highband.Bands]float32
	// truth is the last received frame, which the features still describe, and
	// unstudied counts those received since one was last learnt from.
	truth     highband.Intensities
	unstudied int
}

// predict returns the estimate before any carry.
func (e *Extender) predict() (in highband.Intensities) {
	var first [Hidden]float32
	var output [Outputs]float32
	var corrections [correctionWidth]float32
	Layer(first[:], e.features.Values[:], tables.Extension[0], true)
	Layer(e.hidden[:Hidden], first[:], tables.Extension[1], true)
	Layer(output[:], e.hidden[:Hidden], tables.Extension[2], false)
	e.hidden[Hidden] = biasInput
	dsp.Combine(corrections[:], e.hidden[:], e.correction[:], correctionWidth)
	for i := range in {
		in[i] = e.features.Level + output[i] + corrections[i%highband.Bands] + shift
	}
	return in
}

// Learn takes a frame whose side information arrived, and its decoded core.
func (e *Extender) Learn(core *mdct.Spectrum, f *frame.Frame) {
	e.listener.Listen(&e.features, core, f)
	e.truth = f.Parameters.Intensities
	if e.unstudied++; e.unstudied == studyInterval {
		e.study()
	}
}

// study moves the correction towards the last received frame.
func (e *Extender) study() {
	const last = highband.Size - highband.Bands
	estimate, truth := e.predict(), &e.truth
	e.unstudied = 0
	rate := learnRate / dsp.Energy(e.hidden[:])
	var steps [highband.Bands]float32
	for i := range steps {
		e.carry[i] = dsp.Clamp(truth[last+i]-estimate[last+i]-rolloff[i], -2, 2)
		miss := float32(0.5 * (truth[i] - estimate[i] + truth[last+i] - estimate[last+i]))
		steps[i] = rate * dsp.Clamp(miss, -2, 2)
		if miss > 0 {
			steps[i] *= caution
		}
	}
	for unit, activation := range &e.hidden {
		if activation != 0 {
			row := e.correction[unit*correctionWidth:][:len(steps)]
			for i, step := range &steps {
				row[i] += float32(activation * step)
			}
		}
	}
}

// headroom bounds the estimate, in octaves above the low band's level.
const headroom = 5

// Estimate returns the parameters for a frame without side information.
func (e *Extender) Estimate(core *mdct.Spectrum, f *frame.Frame) (p highband.Parameters) {
	if e.unstudied > 0 {
		e.study()
	}
	e.listener.Listen(&e.features, core, f)
	for i := range e.carry {
		e.carry[i] = dsp.Flush(carryOver * e.carry[i])
	}
	for i, intensity := range e.predict() {
		p.Intensities[i] = dsp.Clamp(intensity+rolloff[i%highband.Bands]+e.carry[i%highband.Bands], -8, min(e.features.Level+headroom, 14))
	}
	// The more periodic the low band, the more its pulses show higher up.
	voicing := f.Low.PitchGain(lowband.Subframes / 2)
	p.Coherence = [highband.Halves]float32{0.5 * voicing, 0.25 * voicing}
	return p
}
