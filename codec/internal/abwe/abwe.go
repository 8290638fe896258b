// Package abwe is artificial bandwidth extension: it estimates the high band's
// parameters from the low band when they were cut.
//
// A small network, trained on many talkers, gives two estimates of the
// intensities. For a stranger the cautious one is played, as too much high band
// sounds worse than too little. Much of the error is the talker's own voice and
// microphone, so frames whose side information does arrive train a correction
// to the median one, which then takes over.
package abwe

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/frame"
	"github.com/klms-voice/klms/codec/internal/highband"
	"github.com/klms-voice/klms/codec/internal/lowband"
	"github.com/klms-voice/klms/codec/internal/mdct"
	"github.com/klms-voice/klms/codec/internal/tables"
)

// How the correction is learnt, by normalized LMS.
const (
	learnRate = 0.04
	// Learning starts faster by eagerness, and loses a share of that with every lesson.
	eagerness, settling = 0.1, 0.2
	// The median bridges short gaps best. Heard for long, its overshoots annoy,
	// so after so many frames it gives way to the cautious estimate, over as many again.
	trustFrames = 60
	// biasInput is larger than the hidden units, so that a talker's mean is learnt first.
	biasInput = 2
	// studyInterval saves time: neighbouring frames teach much the same.
	studyInterval = 3
	// mostMiss, in octaves, keeps one odd frame from teaching too much.
	mostMiss = 3
	// carryOver is the share of the carry that outlives a frame.
	carryOver = 0.8
)

// rolloff is in octaves. Above 7 kHz talkers and microphones differ too much
// for a guess to help, so the estimate fades there until the talker is learnt.
var rolloff = [highband.Bands]float32{7: -2, 8: -3}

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
	settled   float32 // how far learning has come, from 0 to 1
	estimated int     // frames since the last side information
}

// predict returns the corrected median, and the estimate to play before any carry.
func (e *Extender) predict() (median, estimate highband.Intensities) {
	var first [Hidden]float32
	var output [Outputs]float32
	var corrections [correctionWidth]float32
	Layer(first[:], e.features.Values[:], tables.Extension[0], true)
	Layer(e.hidden[:Hidden], first[:], tables.Extension[1], true)
	Layer(output[:], e.hidden[:Hidden], tables.Extension[2], false)
	e.hidden[Hidden] = biasInput
	dsp.Combine(corrections[:], e.hidden[:], e.correction[:], correctionWidth)
	trust := float32(e.settled * min(2-float32(e.estimated)/trustFrames, 1))
	for i := range median {
		level := e.features.Level + corrections[i%highband.Bands]
		median[i] = level + output[highband.Size+i]
		estimate[i] = dsp.Mix(level+output[i]+rolloff[i%highband.Bands], median[i], trust)
	}
	return median, estimate
}

// Learn takes a frame whose side information arrived, and its decoded core.
func (e *Extender) Learn(core *mdct.Spectrum, f *frame.Frame) {
	e.listener.Listen(&e.features, core, f)
	e.truth, e.estimated = f.Parameters.Intensities, 0
	if e.unstudied++; e.unstudied == studyInterval {
		e.study()
	}
}

// study moves the correction towards the last received frame.
func (e *Extender) study() {
	const last = highband.Size - highband.Bands
	median, estimate := e.predict()
	truth := &e.truth
	e.unstudied = 0
	rate := (learnRate + float32(eagerness*(1-e.settled))) / dsp.Energy(e.hidden[:])
	e.settled = dsp.Mix(e.settled, 1, settling)
	var steps [highband.Bands]float32
	for i := range steps {
		e.carry[i] = dsp.Clamp(truth[last+i]-estimate[last+i], -mostMiss, mostMiss)
		miss := float32(0.5 * (truth[i] - median[i] + truth[last+i] - median[last+i]))
		steps[i] = rate * dsp.Clamp(miss, -mostMiss, mostMiss)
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
	e.estimated = min(e.estimated+1, 2*trustFrames)
	_, estimate := e.predict()
	for i, intensity := range estimate {
		p.Intensities[i] = dsp.Clamp(intensity+e.carry[i%highband.Bands], -8, min(e.features.Level+headroom, 14))
	}
	// The more periodic the low band, the more its pulses show higher up.
	voicing := f.Low.PitchGain(lowband.Subframes / 2)
	p.Coherence = [highband.Halves]float32{0.5 * voicing, 0.25 * voicing}
	return p
}
