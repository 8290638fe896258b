package highband

import (
	"github.com/klms-voice/klms/codec/internal/tune"
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/mdct"
)

// Measure returns the intensities of a high band.
func Measure(high *mdct.Spectrum) (in Intensities) {
	for i := range in {
		in[i] = mdct.Level(band(high, i))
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
	for f.Resolution = firstRes[class]; ; {
		var weights Intensities
		worth := hbWorth * dsp.Exp2(-2*f.logStep())
		for i := range weights {
			weights[i] = worth * Importance[i%Bands]
		}
		var bits float32
		f.Differences, bits = Quantizer.Quantize(differences[:], weights[:], f.logStep())
		excess := bits + ResolutionTables[class].Cost(f.Resolution) - budget
		if excess <= 0 || f.Resolution == Resolutions-1 {
			return
		}
		f.Resolution = min(f.Resolution+1+int(excess/5), Resolutions-1)
	}
}

var firstRes = [4]int{tune.I("R0", 4), tune.I("R1", 2), tune.I("R2", 1), tune.I("R3", 1)}

// ChooseCoherence measures how much of the patch's rise and fall in time the
// high band shares. An envelope in time is an autocorrelation across frequency,
// and mixing in a share of the patch gives that share of its autocorrelation.
func (f *Frame) ChooseCoherence(high, patch *mdct.Spectrum) {
	const width = mdct.Bins / Halves
	for h := range f.Coherence {
		var shared, own float32
		for b := range high {
			wanted, offered := ripple(high[b][h*width:][:width]), ripple(patch[b][h*width:][:width])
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
