// Package qmf splits 16 kHz audio into two bands sampled at 8 kHz, and joins
// them again, with a linear-phase quadrature mirror filter.
package qmf

import (
	"math"

	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/tables"
)

const (
	// Taps is the filter's length: enough to keep the image of a low band that
	// is played alone below 4.3 kHz.
	Taps = 64
	// Delay is the lag of a split and a join together, in 16 kHz samples.
	Delay = Taps - 2
	// BandSamples is the number of samples in each band of a frame.
	BandSamples = 160

	phaseTaps = Taps / 2
)

// Band is one frame of one band. Frequency rises with frequency in both: the
// high band's 0 Hz is 4 kHz.
type Band = [BandSamples]float32

// The filter is symmetric, so its odd taps are its even taps reversed.
var evenTaps, oddTaps = func() (even, odd [phaseTaps]float32) {
	for i, tap := range tables.QMF {
		even[i], odd[phaseTaps-1-i] = tap, tap
	}
	return even, odd
}()

// Bank is the memory of one direction: use one to split and another to join.
type Bank struct {
	first, second [phaseTaps - 1 + BandSamples]float32
}

// filter runs the two phases of the filter in place.
func (b *Bank) filter(first, second *Band) {
	dsp.Slide(b.first[:], first[:])
	dsp.Slide(b.second[:], second[:])
	dsp.Combine(first[:], evenTaps[:], b.first[:], 1)
	dsp.Combine(second[:], oddTaps[:], b.second[:], 1)
}

// mirror undoes the reversal of the high band's spectrum by decimation.
var mirror = [2]float32{1, -1}

// Split divides a frame of PCM into its bands.
func (b *Bank) Split(low, high *Band, pcm *[2 * BandSamples]int16) {
	var even, odd Band
	for n := range even {
		even[n], odd[n] = float32(pcm[2*n]), float32(pcm[2*n+1])
	}
	b.filter(&even, &odd)
	for n := range even {
		low[n], high[n] = odd[n]+even[n], mirror[n&1]*(odd[n]-even[n])
	}
}

// Join makes a frame of PCM from its bands, clipping at full scale.
func (b *Bank) Join(pcm *[2 * BandSamples]int16, low, high *Band) {
	var even, odd Band
	for n := range even {
		h := float32(mirror[n&1] * high[n])
		even[n], odd[n] = low[n]-h, low[n]+h
	}
	b.filter(&odd, &even)
	for n := range even {
		pcm[2*n], pcm[2*n+1] = sample(even[n]+even[n]), sample(odd[n]+odd[n])
	}
}

func sample(x float32) int16 { return int16(min(max(dsp.Round(x), math.MinInt16), math.MaxInt16)) }
