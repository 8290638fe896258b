package codec

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/frame"
	"github.com/klms-voice/klms/codec/internal/lowband"
	"github.com/klms-voice/klms/codec/internal/mdct"
	"github.com/klms-voice/klms/codec/internal/tune"
)

var (
	coreBytes          = tune.F("CORE", 32.5)
	baseStep           = tune.F("BASE", -4.05)
	debtGain           = tune.F("DEBT", 300)
	loudRise, loudFall = tune.F("LRISE", 0.3), tune.F("LFALL", 0.005)
	loudStart          = tune.F("LSTART", 9)
	fullBytes          = tune.F("FULL", 122)
	water, waterFollow = tune.F("WATER", -8.5), tune.F("WFOLLOW", 0.3)
	cls1, cls2, cls3   = tune.F("CLS1", 50), tune.F("CLS2", 80), tune.F("CLS3", 105)
)

// A budget holds the mean rates steady while the size of each frame follows the speech.
type budget struct {
	louder   float32 // the talker's level against the usual one
	coreDebt float32 // bytes spent above the mean
	fullDebt float32
}

// loudness is log2 of the RMS of the talker's louder syllables.
func (b *budget) loudness() float32 { return loudStart + b.louder }

func (b *budget) listen(energies *[2]mdct.Energies) {
	var energy float32
	for block := range mdct.Blocks {
		energy += energies[0].Sum(block, 0, mdct.Groups) + energies[1].Sum(block, 0, mdct.Groups)
	}
	above := float32(0.5*dsp.Log2(energy/160+1)) - b.loudness()
	if above > 0 {
		b.louder += float32(loudRise * above)
	} else {
		b.louder += float32(loudFall * max(above, -2))
	}
}

func (b *budget) target(low *lowband.Encoder, backward bool) lowband.Target {
	return lowband.Target{LogStep: low.Masking(b.loudness()) + baseStep + b.coreDebt/debtGain, Backward: backward}
}

// class picks the ladder nearest to what the frame needs for all its groups to reach one quality.
func (b *budget) class(f *frame.Frame) int {
	line := water + float32(waterFollow*(b.loudness()-2-f.Envelope.Signal.Mean())) + 2 + b.fullDebt/2000
	var bits float32
	for band := range f.Plan.Expected {
		for i, level := range &f.Plan.Expected[band] {
			bits += float32(mdct.GroupBins * dsp.AtLeast(level-f.Plan.Tolerated[band][i]-line, 0))
		}
	}
	class := 0
	for _, bound := range [...]float32{cls1, cls2, cls3} {
		if bits/8 > bound {
			class++
		}
	}
	return class
}

func (b *budget) spend(h frame.Header) {
	b.coreDebt = dsp.Clamp(b.coreDebt+float32(h.End(CoreLayers))-coreBytes, -debtGain, 10*debtGain)
	b.fullDebt = dsp.Clamp(b.fullDebt+float32(h.End(MaxLayers))-fullBytes, -3000, 20000)
}
