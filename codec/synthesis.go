package codec

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/highband"
	"github.com/klms-voice/klms/codec/internal/mdct"
	"github.com/klms-voice/klms/codec/internal/qmf"
	"github.com/klms-voice/klms/codec/internal/refine"
)

// A synthesis is the one path to the output, for frames that were received,
// cut, lost or never sent. They differ only in what they put into it.
type synthesis struct {
	// The waveform known in each band, and how much of each bin is still missing.
	spectra, room [2]mdct.Spectrum
	// What to fill in where it is missing. These last until they are set again.
	lowNoise mdct.Levels
	high     highband.Parameters

	patch         mdct.Spectrum
	noise         dsp.Noise
	coreTransform mdct.Analyzer
	transforms    [2]mdct.Synthesizer
	joiner        qmf.Bank
}

var allMissing = func() (room mdct.Spectrum) {
	for k := range room {
		room[k] = 1
	}
	return room
}()

// start begins a frame with its core.
func (s *synthesis) start(core *qmf.Band) {
	s.coreTransform.Transform(&s.spectra[refine.Low], core)
	highband.Patch(&s.patch, &s.spectra[refine.Low])
	s.spectra[refine.High] = mdct.Spectrum{}
	s.room[refine.Low], s.room[refine.High] = allMissing, allMissing
}

// silentLevel is far below the least significant bit.
const silentLevel = -20

// fillWith makes a block's noise that of a sound, with each band moved by so many octaves.
func (s *synthesis) fillWith(noise *sound, block int, low, high float32) {
	for g, level := range &noise.low {
		s.lowNoise.Block(block)[g] = level + low
	}
	for i, level := range &noise.high {
		s.high.Intensities[block*highband.Bands+i] = level + high
	}
}

// play fills in what is missing and writes the frame.
func (s *synthesis) play(pcm *[FrameSamples]int16, withHighBand bool) {
	var filler mdct.Spectrum
	dsp.Multiply(filler[:], s.room[refine.Low][:], s.noise.Draw()[:])
	sizes := s.lowNoise
	for i, level := range &sizes {
		sizes[i] = dsp.AtLeast(level-silentLevel, 0) + silentLevel
	}
	dsp.Exp2s(sizes[:])
	for i, size := range &sizes {
		s.spectra[refine.Low].AddToGroup(i, size, &filler)
	}
	if withHighBand {
		highband.Synthesize(&s.spectra[refine.High], &s.room[refine.High], &s.patch, &s.high, &s.noise)
	}
	var bands [2]qmf.Band
	for i := range bands {
		s.transforms[i].Transform(&bands[i], &s.spectra[i])
	}
	s.joiner.Join(pcm, &bands[refine.Low], &bands[refine.High])
}
