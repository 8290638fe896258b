package highband

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/mdct"
	"github.com/klms-voice/klms/codec/internal/tune"
)

var cohScale, keepE, flatten = tune.F("COH", 0.8), tune.F("KEEPE", 1), tune.F("FLAT", 0)

// Patch copies 1-3 kHz of the decoded core to both halves of dst, flattened to
// unit power. It keeps the timing of the pitch pulses.
func Patch(dst, core *mdct.Spectrum) {
	const first, width, piece = 20, mdct.Bins / Halves, 8
	for b := range dst {
		for k := 0; k < width; k += piece {
			source := core[b][first+k:][:piece]
			gain := dsp.Sqrt(piece / (dsp.Energy(source) + 1e-3))
			for i, x := range source {
				dst[b][k+i] = gain * x
			}
		}
		copy(dst[b][width:], dst[b][:width])
	}
}

// Synthesize completes high, which holds whatever was received of its
// waveform. Each bin gets a mix of patch and noise in proportion to room, the
// size that it could have and still be missing, until its band is as intense
// as p says.
func Synthesize(high, room, patch *mdct.Spectrum, p *Parameters, noise *dsp.Noise) {
	var filler mdct.Spectrum
	for h, coherence := range p.Coherence {
		coherent, diffuse := dsp.Sqrt(cohScale*coherence), dsp.Sqrt(1-float32(cohScale*coherence))
		for b := range filler {
			for k := h * mdct.Bins / Halves; k < (h+1)*mdct.Bins/Halves; k++ {
				x := noise.Next()
				if x > 0 { x = dsp.Mix(x, 1, flatten) } else { x = dsp.Mix(x, -1, flatten) }
				filler[b][k] = room[b][k] * (float32(coherent*patch[b][k]) + float32(diffuse*x))
			}
		}
	}
	for i, intensity := range p.Intensities {
		bins, fill := band(high, i), band(&filler, i)
		// With no waveform the room is 1 in every bin, and the band gets all its energy.
		missing := dsp.Energy(band(room, i)) * dsp.Exp2(2*intensity)
		gain := dsp.Sqrt(missing / (dsp.Energy(fill) + 1e-9))
		for k, x := range fill {
			bins[k] += float32(gain * x)
		}
	}
}
