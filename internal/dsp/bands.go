// Package dsp analyses whole 16 kHz recordings in float64, for measures and
// reference systems. It shares no code with the codec that it is used to judge.
package dsp

import (
	"math"

	"gonum.org/v1/gonum/dsp/window"
	"gonum.org/v1/gonum/floats"
)

const (
	sampleRate = 16000
	// bandTaps gives the band filters an edge 340 Hz wide, and 74 dB of rejection.
	bandTaps = 255
)

// Floats returns pcm on its own scale.
func Floats(pcm []int16) []float64 {
	x := make([]float64, len(pcm))
	for i, s := range pcm {
		x[i] = float64(s)
	}
	return x
}

// PCM rounds and clips x to 16 bits.
func PCM(x []float64) []int16 {
	pcm := make([]int16, len(x))
	for i, s := range x {
		pcm[i] = int16(min(max(math.Round(s), math.MinInt16), math.MaxInt16))
	}
	return pcm
}

// Energy is the sum of squares.
func Energy(x []float64) float64 { return floats.Dot(x, x) }

// Decibels converts a ratio of energies.
func Decibels(ratio float64) float64 { return 10 * math.Log10(ratio) }

// SNR is the energy of original over that of the difference, in dB.
func SNR(original, output []float64) float64 {
	return Decibels(Energy(original) / math.Pow(floats.Distance(original, output, 2), 2))
}

// LowPass returns a linear-phase filter for 16 kHz. taps must be odd.
func LowPass(hz float64, taps int) []float64 {
	h := make([]float64, taps)
	for i := range h {
		h[i] = 1
		if x := 2 * math.Pi * hz / sampleRate * float64(i-taps/2); x != 0 {
			h[i] = math.Sin(x) / x
		}
	}
	window.Blackman(h)
	floats.Scale(1/floats.Sum(h), h)
	return h
}

// Filter applies a symmetric filter without delay, and keeps every step-th sample.
func Filter(x, h []float64, step int) []float64 {
	padded := make([]float64, len(x)+len(h))
	copy(padded[len(h)/2:], x)
	y := make([]float64, (len(x)+step-1)/step)
	for i := range y {
		y[i] = floats.Dot(h, padded[i*step:][:len(h)])
	}
	return y
}

// LowBand returns x below hz, which is at most 4000, sampled at 8 kHz.
func LowBand(x []float64, hz float64) []float64 { return Filter(x, LowPass(hz, bandTaps), 2) }

// HighBand returns the 4-8 kHz band of x, sampled at 8 kHz. Its spectrum is
// mirrored: 8 kHz lands at 0 and 7 kHz at 1 kHz.
func HighBand(x []float64) []float64 { return Filter(x, highPass(), 2) }

// FromLowBand returns the 16 kHz signal whose LowBand is band.
func FromLowBand(band []float64) []float64 { return interpolate(band, LowPass(sampleRate/4, bandTaps)) }

// FromHighBand returns the 16 kHz signal whose HighBand is band.
func FromHighBand(band []float64) []float64 { return interpolate(band, highPass()) }

func interpolate(band, h []float64) []float64 {
	x := make([]float64, 2*len(band))
	for i, s := range band {
		x[2*i] = 2 * s
	}
	return Filter(x, h, 1)
}

func highPass() []float64 {
	h := LowPass(sampleRate/4, bandTaps)
	floats.Scale(-1, h)
	h[bandTaps/2]++
	return h
}
