package highband

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/mdct"
	"github.com/klms-voice/klms/codec/internal/mixture"
)

// Measure returns the intensities of a high band. Their floor lies just under
// the rounding noise of 16-bit audio.
func Measure(high *mdct.Energies) (in Intensities) {
	for i := range in {
		first, end := Edges[i%Bands], Edges[i%Bands+1]
		in[i] = 0.5 * dsp.Log2(high.Sum(i/Bands, first, end)/float32((end-first)*mdct.GroupBins)+1.0/64)
	}
	return in
}

// Differences returns the intensities against the low band's.
func (in Intensities) Differences(low *mdct.Levels) Intensities {
	for b := range mdct.Blocks {
		reference := Reference(low, b)
		for i := b * Bands; i < (b+1)*Bands; i++ {
			in[i] -= reference
		}
	}
	return in
}

// Importance says how much an error in each band counts. The ear makes little
// of the top, and many microphones have none.
var Importance = [Bands]float32{1, 1, 1, 1, 1, 1, 1.2, 0.6, 0.2}

// ChooseIntensities quantizes the differences as finely as fits in so many bits.
func (f *Frame) ChooseIntensities(differences *Intensities, class int, budget float32) {
	const errorWorth, bitsPerResolution = 3, 5
	var search mixture.Search
	Quantizer.Search(&search, differences[:])
	for f.Resolution = finestResolution[class]; ; {
		var weights Intensities
		worth := errorWorth * dsp.Exp2(-2*f.step().Log())
		for i := range weights {
			weights[i] = worth * Importance[i%Bands]
		}
		excess := search.Quantize(&f.Differences, weights[:], f.step()) + ResolutionTables[class].Cost(f.Resolution) - budget
		if excess <= 0 || f.Resolution == Resolutions-1 {
			return
		}
		f.Resolution = min(f.Resolution+1+int(excess/bitsPerResolution), Resolutions-1)
	}
}

// finestResolution is where each class starts to try. Finer ones seldom fit.
var finestResolution = [...]int{4, 2, 1, 1}

// ChooseCoherence measures how much of the patch's rise and fall in time the
// high band shares. An envelope in time is an autocorrelation across frequency,
// and mixing in a share of the patch gives that share of its autocorrelation.
func (f *Frame) ChooseCoherence(high, patch *mdct.Spectrum) {
	const width = mdct.Bins / Halves
	for h := range f.Coherence {
		var shared, own float32
		for b := range mdct.Blocks {
			wanted, offered := ripple(high.Block(b)[h*width:][:width]), ripple(patch.Block(b)[h*width:][:width])
			shared += dsp.Dot(wanted[1:], offered[1:])
			own += dsp.Energy(offered[1:])
		}
		f.Coherence[h] = dsp.Round(coherenceSteps * dsp.Clamp(shared/(own+0.05), 0, 1))
	}
}

// ripple is the normalized autocorrelation of bins.
func ripple(bins []float32) (r [8]float32) {
	var padded [mdct.Bins/Halves + len(r)]float32
	copy(padded[:], bins)
	dsp.Combine(r[:], bins, padded[:], 1)
	scale := 1 / (r[0] + 1e-6)
	for i := range r {
		r[i] *= scale
	}
	return r
}
