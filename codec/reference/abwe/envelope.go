// Package abwe is the estimator of Geiser, Taddei and Vary's "Artificial
// bandwidth extension without side information for ITU-T G.729.1", at its
// published size, written to be read and measured.
//
// For each 20 ms of the low band it estimates the high band's time and
// frequency envelopes, and shapes an excitation with them. It works on whole
// recordings, with samples on the scale of 16 bits. docs/papers.md has the results.
package abwe

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/cmplxs"

	"github.com/klms-voice/klms/internal/dsp"
)

const (
	frameSamples = 160 // of either band, at 8 kHz
	subframes    = 16
	subbands     = 12
	lpcOrder     = 10

	subframeSamples = frameSamples / subframes
	subbandBins     = 10 // of 25 Hz: twelve subbands span 4-7 kHz
	// floorPower is the rounding noise of 16 bits in one band.
	floorPower = 1.0 / 24
)

// A Frame holds 20 ms of parameters. Envelopes are in G.729.1's unit, half the
// binary logarithm of a power, which is 6 dB.
type Frame struct {
	// Features are the low band's 10 line spectral pairs and its time envelope.
	Features []float64
	// Time and Frequency are the high band's envelopes, the paper's T and F.
	Time, Frequency []float64
}

// Analyze returns the low band of 16 kHz speech and the true parameters of each whole frame.
func Analyze(speech []float64) (low []float64, frames []Frame) {
	low, high := dsp.LowBand(speech, 4000), dsp.HighBand(speech)
	frames = features(low)
	spectra := dsp.STFT(high, frameSamples)
	for i := range frames {
		frames[i].Time = timeEnvelope(high[i*frameSamples:])
		frames[i].Frequency = make([]float64, subbands)
		for band := range subbands {
			frames[i].Frequency[band] = subbandLevel(subband(spectra[i+1], band))
		}
	}
	return low, frames
}

func features(low []float64) []Frame {
	frames := make([]Frame, len(low)/frameSamples)
	for i := range frames {
		frames[i].Features = append(lineSpectralPairs(modelAt(low, i)), timeEnvelope(low[i*frameSamples:])...)
	}
	return frames
}

// modelAt fits the low band in a window of 30 ms, as G.729 does.
func modelAt(low []float64, frame int) dsp.AllPole {
	start := frame*frameSamples - frameSamples/4
	return dsp.FitAllPole(low[max(start, 0):min(start+frameSamples*3/2, len(low))], lpcOrder)
}

// lineSpectralPairs returns the frequencies, in radians, at which A(z) ±
// z⁻¹¹A(1/z) has its roots. There the phase of A, advanced by 5.5 samples,
// passes a multiple of 90°. That phase only rises, so one sweep finds them all.
func lineSpectralPairs(m dsp.AllPole) []float64 {
	const steps = 256
	pairs := make([]float64, 0, lpcOrder)
	var quarters, previous float64
	for step := 1; step <= steps && len(pairs) < lpcOrder; step++ {
		omega := math.Pi * float64(step) / steps
		a := m.Response(omega)
		phase := (math.Atan2(imag(a), real(a)) + omega*(lpcOrder+1)/2) / (math.Pi / 2)
		rise := math.Mod(phase-previous+8, 4)
		for next := float64(len(pairs) + 1); next <= quarters+rise && len(pairs) < lpcOrder; next++ {
			pairs = append(pairs, omega-(1-(next-quarters)/rise)*math.Pi/steps)
		}
		quarters, previous = quarters+rise, math.Mod(phase, 4)
	}
	return pairs
}

func level(power float64) float64 { return math.Log2(power+floorPower) / 2 }

func timeEnvelope(band []float64) []float64 {
	var envelope []float64
	for subframe := range slices.Chunk(band[:frameSamples], subframeSamples) {
		envelope = append(envelope, level(dsp.Energy(subframe)/subframeSamples))
	}
	return envelope
}

// subband counts up from 4 kHz, which the mirrored high band has in its last bin.
func subband(spectrum []complex128, band int) []complex128 {
	return spectrum[max(len(spectrum)-(band+1)*subbandBins, 0) : len(spectrum)-band*subbandBins]
}

func subbandLevel(bins []complex128) float64 {
	return level(dsp.BinEnergy(bins) / float64(len(bins)*frameSamples))
}

// Synthesize returns 16 kHz speech: low, with a high band that has the envelopes of frames.
func Synthesize(low []float64, frames []Frame) []float64 {
	high := excitation(low, len(frames))
	shapeTime(high, frames)
	speech := dsp.FromHighBand(shapeFrequency(high, frames))
	for i, s := range dsp.FromLowBand(low) {
		speech[i] += s
	}
	return speech
}

// excitation is the low band's prediction error: flat, and with its pitch.
func excitation(low []float64, frames int) []float64 {
	residual := make([]float64, len(low))
	for frame := range frames {
		a := modelAt(low, frame).A
		for i := frame * frameSamples; i < (frame+1)*frameSamples; i++ {
			for k := range min(len(a), i+1) {
				residual[i] += a[k] * low[i-k]
			}
		}
	}
	return residual
}

// shapeTime brings each subframe to its level, with a gain that glides between them.
func shapeTime(high []float64, frames []Frame) {
	var gain float64
	for i, frame := range frames {
		for k, have := range timeEnvelope(high[i*frameSamples:]) {
			target := math.Exp2(frame.Time[k] - have)
			for n := range subframeSamples {
				high[i*frameSamples+k*subframeSamples+n] *= target + (gain-target)*max(0, 1-float64(n+1)/(subframeSamples/2))
			}
			gain = target
		}
	}
}

// shapeFrequency brings each subband to its level. 7-8 kHz, which the
// envelope leaves out, takes the level of the subband below.
func shapeFrequency(high []float64, frames []Frame) []float64 {
	if len(frames) == 0 {
		return high
	}
	spectra := dsp.STFT(high, frameSamples)
	for i, spectrum := range spectra {
		envelope := frames[min(max(i-1, 0), len(frames)-1)].Frequency
		for band := 0; band*subbandBins < len(spectrum); band++ {
			bins := subband(spectrum, band)
			cmplxs.ScaleReal(math.Exp2(envelope[min(band, subbands-1)]-subbandLevel(bins)), bins)
		}
	}
	return dsp.InverseSTFT(spectra, len(high))
}
