package codec

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/frame"
	"github.com/klms-voice/klms/codec/internal/lowband"
	"github.com/klms-voice/klms/codec/internal/mdct"
	"github.com/klms-voice/klms/codec/internal/qmf"
)

// The mean sizes of a frame, in bytes. Whatever is spent above them is a debt,
// which coarsens later frames by an octave for so many bytes.
const (
	coreBytes, coreDebtPerOctave = 32.5, 300
	fullBytes, fullDebtPerOctave = 122, 2000
)

// Levels, in octaves.
const (
	// usualLoudness is about -36 dBFS. The estimate rises in a syllable and falls over seconds.
	usualLoudness              = 9
	loudnessRise, loudnessFall = 0.3, 0.005
	// stepUnderMasking gives usual speech the core's mean size with no debt.
	stepUnderMasking = 4.05
	// The refinement aims this far under the tolerated error. Frames that are
	// quieter than usual for the talker give up a share of the difference.
	errorUnderTolerated, usualSignalUnder, quietShare = 6.5, 2, 0.3
)

// classBounds gives the need, in bytes, above which a frame takes each larger ladder.
var classBounds = [frame.Classes - 1]float32{50, 80, 105}

// A budget holds the mean rates steady while the size of each frame follows the speech.
type budget struct {
	louder   float32 // the talker's level against the usual one
	coreDebt float32 // bytes spent above the mean
	fullDebt float32
}

// loudness is log2 of the RMS of the talker's louder syllables.
func (b *budget) loudness() float32 { return usualLoudness + b.louder }

func (b *budget) listen(energies *[2]mdct.Energies) {
	var energy float32
	for block := range mdct.Blocks {
		energy += energies[0].Sum(block, 0, mdct.Groups) + energies[1].Sum(block, 0, mdct.Groups)
	}
	above := float32(0.5*dsp.Log2(energy/qmf.BandSamples+1)) - b.loudness()
	if above > 0 {
		b.louder += float32(loudnessRise * above)
	} else {
		b.louder += float32(loudnessFall * max(above, -2))
	}
}

func (b *budget) target(low *lowband.Encoder, backward bool) lowband.Target {
	return lowband.Target{LogStep: low.Masking(b.loudness()) - stepUnderMasking + b.coreDebt/coreDebtPerOctave, Backward: backward}
}

// class picks the ladder nearest to what the frame needs for all its groups to reach one quality.
func (b *budget) class(f *frame.Frame) int {
	quieter := b.loudness() - usualSignalUnder - f.Envelope.Signal.Mean()
	line := float32(quietShare*quieter) - errorUnderTolerated + b.fullDebt/fullDebtPerOctave
	var bits float32
	for band := range f.Plan.Expected {
		for i, level := range &f.Plan.Expected[band] {
			bits += float32(mdct.GroupBins * dsp.AtLeast(level-f.Plan.Tolerated[band][i]-line, 0))
		}
	}
	class := 0
	for _, bound := range classBounds {
		if bits/8 > bound {
			class++
		}
	}
	return class
}

func (b *budget) spend(h frame.Header) {
	b.coreDebt = dsp.Clamp(b.coreDebt+float32(h.End(CoreLayers))-coreBytes, -coreDebtPerOctave, 10*coreDebtPerOctave)
	b.fullDebt = dsp.Clamp(b.fullDebt+float32(h.End(MaxLayers))-fullBytes, -1.5*fullDebtPerOctave, 10*fullDebtPerOctave)
}
