package highband

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/mdct"
)

const (
	// mostCoherent leaves some noise in even the most coherent band, which would otherwise buzz.
	mostCoherent = 0.8
	// trim keeps what is filled in 1 dB under its stated level: an excess is heard sooner than a lack.
	trim = 0.9
)

// edge fades the filler in above 4 kHz. The band filters overlap there: the low
// band's image already fills those bins, and noise in them would leak below 4 kHz.
var edge = [...]float32{0.2, 0.4, 0.6, 0.8}

// Patch copies 1-3 kHz of the decoded core to both halves of dst, flattened to
// unit power. It keeps the timing of the pitch pulses.
func Patch(dst, core *mdct.Spectrum) {
	const first, width, piece = 20, mdct.Bins / Halves, 2 * mdct.GroupBins
	energies := core.Energies()
	for b := range mdct.Blocks {
		block := dst.Block(b)
		for k := 0; k < width; k += piece {
			group := (first + k) / mdct.GroupBins
			gain := dsp.Sqrt(piece / (energies.Sum(b, group, group+2) + 1e-3))
			for i, x := range core.Block(b)[first+k:][:piece] {
				block[k+i] = gain * x
			}
		}
		copy(block[width:], block[:width])
	}
}

// Synthesize completes high, which holds whatever was received of its
// waveform. Each bin gets a mix of patch and noise in proportion to room, the
// size that it could have and still be missing, until its band is as intense
// as p says.
func Synthesize(high, room, patch *mdct.Spectrum, p *Parameters, noise *dsp.Noise) {
	const width = mdct.Bins / Halves
	var filler mdct.Spectrum
	random := noise.Draw()
	for part := range mdct.Blocks * Halves {
		share := float32(mostCoherent * p.Coherence[part%Halves])
		coherent, diffuse := dsp.Sqrt(share), dsp.Sqrt(1-share)
		for k := part * width; k < (part+1)*width; k++ {
			filler[k] = float32(coherent*patch[k]) + float32(diffuse*random[k])
		}
	}
	dsp.Multiply(filler[:], filler[:], room[:])
	// With no waveform the room is 1 in every bin, and a band gets all its energy.
	wanted, offered, gains := room.Energies(), filler.Energies(), p.Intensities
	dsp.Exp2s(gains[:])
	for b := range mdct.Blocks {
		for k, gain := range &edge {
			filler.Block(b)[k] *= gain
		}
	}
	for i, gain := range &gains {
		b, first, end := i/Bands, Edges[i%Bands], Edges[i%Bands+1]
		gain *= trim * dsp.Sqrt(wanted.Sum(b, first, end)/(offered.Sum(b, first, end)+1e-9))
		for g := b*mdct.Groups + first; g < b*mdct.Groups+end; g++ {
			high.AddToGroup(g, gain, &filler)
		}
	}
}
