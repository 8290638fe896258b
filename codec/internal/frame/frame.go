// Package frame is the syntax of a whole frame: one header byte, then a single
// range-coded stream of the core, the side information and the refinement.
package frame

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/entropy"
	"github.com/klms-voice/klms/codec/internal/highband"
	"github.com/klms-voice/klms/codec/internal/lowband"
	"github.com/klms-voice/klms/codec/internal/mdct"
	"github.com/klms-voice/klms/codec/internal/refine"
)

// A Frame is the content of a frame, and the means to write or read it.
type Frame struct {
	Coder entropy.Coder
	Class int

	Low      lowband.Frame
	Envelope lowband.Envelope

	High       highband.Frame
	Parameters highband.Parameters

	Plan       refine.Plan
	Refinement refine.Refinement
}

// ReadCore parses the core of data and reports whether it is sound. A changed
// bit nearly always makes the core end somewhere else than its header says.
func (f *Frame) ReadCore(data []byte) bool {
	header := Header(data[0])
	if len(data) < header.End(1) {
		return false
	}
	f.Class = int(header >> coreBits)
	f.Coder.StartReading(data[1:])
	f.Low.Code(&f.Coder)
	if header == Silence {
		return !f.Coder.Exhausted() && f.Low.Kind == lowband.Quiet
	}
	return !f.Coder.Exhausted() && f.Coder.BytesRead() == header.End(1)-1
}

// Describe derives the predictor and the envelope from a core that was read.
func (f *Frame) Describe() {
	f.Low.Predict()
	f.Low.Envelope(&f.Envelope)
}

// CodeSide writes or reads the side information, after Describe.
func (f *Frame) CodeSide() {
	f.High.Code(&f.Coder, f.Class, f.Low.Kind >= lowband.Voiced)
	f.Parameters = f.High.Parameters(&f.Envelope.Signal)
}

// How much error the ear tolerates in a group, in octaves.
const (
	// It follows this share of the group's own level, and otherwise the low band's mean.
	lowMasking, highMasking = 0.3, 0.7
	// It rises with each group, since the ear sums over wider bands higher up.
	lowTilt, highTilt = 0.09, 0.05
	// The high band has its parameters to fall back on, and little is heard above 7 kHz.
	highAllowance, topTilt, topGroup = 1.5, 0.25, 15
)

// MakePlan ranks the groups for the refinement, after CodeSide.
func (f *Frame) MakePlan() {
	plan, mean, tilt := &f.Plan, f.Envelope.Signal.Mean(), float32(lowTilt)
	plan.Expected = [2]mdct.Levels{f.Envelope.Error, f.Parameters.Intensities.Levels()}
	if f.Low.Kind == lowband.Backward {
		tilt = 0 // the guessed envelope has too little tilt for it
	}
	for g := range mdct.Groups {
		centred := float32(g - mdct.Groups/2)
		low, high := float32(tilt*centred), highAllowance+float32(highTilt*centred)+float32(topTilt*float32(max(g-topGroup, 0)))
		for i := g; i < len(mdct.Levels{}); i += mdct.Groups {
			plan.Tolerated[refine.Low][i] = dsp.Mix(mean, f.Envelope.Signal[i], lowMasking) + low
			plan.Tolerated[refine.High][i] = dsp.Mix(mean, plan.Expected[refine.High][i], highMasking) + high
		}
	}
}
