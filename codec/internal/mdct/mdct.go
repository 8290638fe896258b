// Package mdct is the transform in which everything above the core is coded:
// an orthonormal MDCT of two 10 ms blocks a frame, with a short overlap.
package mdct

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/qmf"
)

const (
	// Blocks is the number of blocks in a frame.
	Blocks = 2
	// Bins is the number of coefficients in a block, each 50 Hz wide.
	Bins = qmf.BandSamples / Blocks
	// Overlap is the number of samples that neighbouring blocks share, and so
	// the delay of the transform: what is left of the 26.5 ms allowed.
	Overlap = 20

	// GroupBins neighbouring bins share one level and one priority.
	GroupBins = 4
	// Groups is the number of groups in a block.
	Groups = Bins / GroupBins

	half = Overlap / 2
)

// cosines is the DCT-IV matrix, which is its own inverse.
var cosines = func() (m [Bins * Bins]float32) {
	for i := range m {
		phase := (2*(i/Bins) + 1) * (2*(i%Bins) + 1) % (8 * Bins)
		m[i] = dsp.CosPi(float32(phase)/(4*Bins)) * dsp.Sqrt(2.0/Bins)
	}
	return m
}()

// rise is the rising slope of the window, a quarter of a sine.
var rise = func() (w [Overlap]float32) {
	for i := range w {
		w[i] = dsp.CosPi(float32(2*(Overlap-i)-1) / (4 * Overlap))
	}
	return w
}()

// rotate windows and folds the Overlap samples around a block boundary, when
// sign is 1, and undoes that when sign is -1.
func rotate(x []float32, sign float32) {
	for i := range half {
		j := Overlap - 1 - i
		cos, sin := rise[j], float32(sign*rise[i])
		x[i], x[j] = float32(cos*x[i])-float32(sin*x[j]), float32(cos*x[j])+float32(sin*x[i])
	}
}

// Analyzer transforms one stream of samples.
type Analyzer struct {
	folded [half + qmf.BandSamples]float32
}

// Transform returns in dst the spectrum of the next frame.
func (a *Analyzer) Transform(dst *Spectrum, samples *qmf.Band) {
	dsp.Slide(a.folded[:], samples[:])
	for b := range Blocks {
		rotate(a.folded[(b+1)*Bins-half:], 1)
		dsp.Combine(dst.Block(b)[:], a.folded[b*Bins:][:Bins], cosines[:], Bins)
	}
}

// Synthesizer turns spectra back into samples, Overlap samples late.
type Synthesizer struct {
	folded [half + qmf.BandSamples]float32
}

// Transform returns in dst the samples of the next frame.
func (s *Synthesizer) Transform(dst *qmf.Band, spectrum *Spectrum) {
	copy(s.folded[:], s.folded[qmf.BandSamples:])
	for b := range Blocks {
		dsp.Combine(s.folded[half+b*Bins:][:Bins], spectrum.Block(b)[:], cosines[:], Bins)
		rotate(s.folded[b*Bins:], -1)
	}
	copy(dst[:], s.folded[:])
}
