// Package highband describes 4-8 kHz the way parametric stereo describes a
// second channel, with the low band as the first: by an intensity difference
// and a coherence for each band. Received and estimated parameters go through
// the same synthesis.
package highband

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/entropy"
	"github.com/klms-voice/klms/codec/internal/mdct"
	"github.com/klms-voice/klms/codec/internal/mixture"
	"github.com/klms-voice/klms/codec/internal/tables"
)

const (
	// Bands is the number of intensities in each block.
	Bands = 9
	// Size is the number of intensities in a frame.
	Size = mdct.Blocks * Bands
	// Halves is the number of coherences in a frame: below and above 6 kHz.
	Halves = 2

	coherenceSteps = 2
	// Resolutions is the number of steps that the intensities can have.
	Resolutions = 6
)

// Edges gives the first group of each band: 400 Hz wide up to 6.4 kHz.
var Edges = [Bands + 1]int{0, 2, 4, 6, 8, 10, 12, 15, 18, mdct.Groups}

// Intensities holds log2 of the RMS of each band, block after block.
type Intensities [Size]float32

// Parameters is all that synthesis needs to know about a frame.
type Parameters struct {
	Intensities Intensities
	// Coherence is the share of the energy that follows the low band's fine
	// structure in time, as the pulses of a vowel do. The rest is noise.
	Coherence [Halves]float32
}

// A Frame is the side information.
type Frame struct {
	Resolution  int          // 0 is the finest
	Differences mixture.Code // of the intensities from the low band's
	Coherence   [Halves]int
}

// The entropy tables of the side information.
var (
	Quantizer        = mixture.New(tables.Intensity, tables.IntensityChoice)
	ResolutionTables = entropy.NewFamily(4, Resolutions, tables.Resolution)
	CoherenceTables  = entropy.NewFamily(coherenceSteps+2, coherenceSteps+1, tables.Coherence)
)

var steps = [Resolutions]mixture.Step{-4, -2, -1, 1, 2, 4}

func (f *Frame) step() mixture.Step { return steps[f.Resolution] }

// Code writes or reads f. Only a voiced frame has any coherence.
func (f *Frame) Code(c *entropy.Coder, class int, voiced bool) {
	previous := coherenceSteps + 1
	f.Resolution = c.Symbol(&ResolutionTables[class], f.Resolution)
	for h := range f.Coherence {
		if voiced {
			previous = c.Symbol(&CoherenceTables[previous], f.Coherence[h])
			f.Coherence[h] = previous
		} else {
			f.Coherence[h] = 0
		}
	}
	Quantizer.Code(c, &f.Differences, f.step())
}

// Reference is the intensity that a block's bands are measured against: that
// of the low band above 2 kHz, as the core states it.
func Reference(low *mdct.Levels, block int) float32 {
	const ownShare = 0.7 // the rest is the other block's
	var sums [mdct.Blocks]float32
	for b := range sums {
		for _, level := range low.Block(b)[mdct.Groups/2:] {
			sums[b] += level
		}
	}
	return float32(dsp.Mix(sums[1-block], sums[block], ownShare) * (2.0 / mdct.Groups))
}

// Parameters returns what f says, given the low band's envelope.
func (f *Frame) Parameters(low *mdct.Levels) (p Parameters) {
	Quantizer.Vector(p.Intensities[:], &f.Differences, f.step())
	for b := range mdct.Blocks {
		reference := Reference(low, b)
		for i := b * Bands; i < (b+1)*Bands; i++ {
			p.Intensities[i] = dsp.Clamp(p.Intensities[i]+reference, -4, 18)
		}
	}
	for h, coherence := range f.Coherence {
		p.Coherence[h] = float32(coherence) / coherenceSteps
	}
	return p
}

// Levels spreads the intensities over the groups.
func (in *Intensities) Levels() (levels mdct.Levels) {
	for i, intensity := range in {
		for g := Edges[i%Bands]; g < Edges[i%Bands+1]; g++ {
			levels[i/Bands*mdct.Groups+g] = intensity
		}
	}
	return levels
}
