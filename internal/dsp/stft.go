package dsp

import (
	"math"

	"gonum.org/v1/gonum/dsp/fourier"
)

// STFT returns the spectra of x in sine windows of two hops. Spectrum i is
// centred on hop i-1, so the first and the last hang over the ends of x.
func STFT(x []float64, hop int) [][]complex128 {
	spectra := make([][]complex128, (len(x)+hop-1)/hop+2)
	padded := make([]float64, (len(spectra)+1)*hop)
	copy(padded[hop+hop/2:], x)
	fft, window, frame := fourier.NewFFT(2*hop), sineWindow(hop), make([]float64, 2*hop)
	for i := range spectra {
		for n, w := range window {
			frame[n] = w * padded[i*hop+n]
		}
		spectra[i] = fft.Coefficients(nil, frame)
	}
	return spectra
}

// InverseSTFT returns the first samples of the signal that has these spectra.
func InverseSTFT(spectra [][]complex128, samples int) []float64 {
	hop := len(spectra[0]) - 1
	padded := make([]float64, (len(spectra)+1)*hop)
	fft, window, frame := fourier.NewFFT(2*hop), sineWindow(hop), make([]float64, 2*hop)
	for i, spectrum := range spectra {
		for n, s := range fft.Sequence(frame, spectrum) {
			padded[i*hop+n] += window[n] * s / float64(2*hop)
		}
	}
	return padded[hop+hop/2:][:samples]
}

// BinEnergy is the sum of squared magnitudes.
func BinEnergy(bins []complex128) float64 {
	var sum float64
	for _, c := range bins {
		sum += real(c)*real(c) + imag(c)*imag(c)
	}
	return sum
}

func sineWindow(hop int) []float64 {
	window := make([]float64, 2*hop)
	for n := range window {
		window[n] = math.Sin(math.Pi * (float64(n) + 0.5) / float64(len(window)))
	}
	return window
}
