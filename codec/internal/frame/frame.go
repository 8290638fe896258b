// Package frame is the syntax of a whole frame: one header byte, then a single
// range-coded stream of the core, the side information and the refinement.
package frame

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/entropy"
	"github.com/klms-voice/klms/codec/internal/highband"
	"github.com/klms-voice/klms/codec/internal/lowband"
	"github.com/klms-voice/klms/codec/internal/lpc"
	"github.com/klms-voice/klms/codec/internal/mdct"
	"github.com/klms-voice/klms/codec/internal/refine"
	"github.com/klms-voice/klms/codec/internal/tune"
)

// A Frame is the content of a frame, and the means to write or read it.
type Frame struct {
	Coder entropy.Coder
	Class int

	Low       lowband.Frame
	Predictor lpc.Predictor
	Envelope  lowband.Envelope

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

// Describe derives the envelope from the core.
func (f *Frame) Describe() {
	f.Predictor = f.Low.Predictor()
	f.Low.Envelope(&f.Envelope, &f.Predictor)
}

// CodeSide writes or reads the side information, after Describe.
func (f *Frame) CodeSide() {
	f.High.Code(&f.Coder, f.Class, f.Low.Kind >= lowband.Voiced)
	f.Parameters = f.High.Parameters(&f.Envelope.Signal)
}

var (
	maskLow, maskHigh = tune.F("ML", 0.3), tune.F("MH", 0.7)
	maskTilt, maskOff, maskHTilt = tune.F("MT", 0.09), tune.F("MO", 1.5), tune.F("MHT", 0.05)
	maskErr, maskTop = tune.F("ME", 0), tune.F("MTOP", 0.5)
	maskBack = tune.F("MB", 0)
)

// MakePlan ranks the groups for the refinement, after CodeSide. Error is
// tolerated where the signal is strong, though not in full proportion, and at
// high frequencies, where the ear sums over wide bands.
func (f *Frame) MakePlan() {
	plan := &f.Plan
	plan.Expected = [2]mdct.Levels{f.Envelope.Error, f.Parameters.Intensities.Levels()}
	var mean float32
	for b := range mdct.Blocks {
		for _, level := range f.Envelope.Signal[b] {
			mean += level / (mdct.Blocks * mdct.Groups)
		}
	}
	for b := range mdct.Blocks {
		for g := range mdct.Groups {
			tilt := maskTilt
			if f.Low.Kind == lowband.Backward { tilt = maskBack }
			plan.Tolerated[refine.Low][b][g] = dsp.Mix(mean, f.Envelope.Signal[b][g], maskLow) + float32(tilt*float32(g-10)) + maskErr*(f.Envelope.Error[b][g]-f.Envelope.Signal[b][g])
			plan.Tolerated[refine.High][b][g] = dsp.Mix(mean, plan.Expected[refine.High][b][g], maskHigh) + maskOff + float32(maskHTilt*float32(g-10)) + float32(maskTop*float32(max(g-15, 0)))
		}
	}
}
