package codec

import (
	"github.com/klms-voice/klms/codec/internal/abwe"
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/frame"
	"github.com/klms-voice/klms/codec/internal/highband"
	"github.com/klms-voice/klms/codec/internal/mdct"
)

// An extension gives narrowband input the high band that a decoder would estimate.
type extension struct {
	extender abwe.Extender
	noise    dsp.Noise
}

// add adds to high the estimate from a frame, its decoded core and that core's patch.
func (x *extension) add(high, core, patch *mdct.Spectrum, f *frame.Frame) {
	estimate := x.extender.Estimate(core, f)
	highband.Synthesize(high, &allMissing, patch, &estimate, &x.noise)
}
