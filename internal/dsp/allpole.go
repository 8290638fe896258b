package dsp

import (
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/dsp/window"
	"gonum.org/v1/gonum/floats"
)

// roundingPower is the noise of 16-bit samples in half of the spectrum. It keeps silence finite.
const roundingPower = 1.0 / 24

// An AllPole model has the power spectrum Power/|A(ω)|².
type AllPole struct {
	A     []float64 // coefficients of z⁰, z⁻¹, ...; the first is 1
	Power float64   // of the prediction error, per sample
}

// FitAllPole fits a model to a Hann-windowed frame by the Levinson-Durbin recursion.
func FitAllPole(frame []float64, order int) AllPole {
	x := window.Hann(slices.Clone(frame))
	const hannPower = 3.0 / 8
	r := make([]float64, order+1)
	for lag := range r {
		r[lag] = floats.Dot(x[lag:], x[:len(x)-lag]) / (hannPower * float64(len(x)))
	}
	m := AllPole{A: make([]float64, order+1), Power: r[0] + roundingPower}
	m.A[0] = 1
	for n := 1; n <= order; n++ {
		var reflection float64
		for i := range n {
			reflection -= m.A[i] * r[n-i] / m.Power
		}
		for i := 0; i <= n/2; i++ {
			low, high := m.A[i], m.A[n-i]
			m.A[i], m.A[n-i] = low+reflection*high, high+reflection*low
		}
		m.Power *= 1 - reflection*reflection
	}
	return m
}

// Response is A at a frequency in radians per sample.
func (m AllPole) Response(omega float64) complex128 {
	z := cmplx.Rect(1, -omega)
	var sum complex128
	for _, a := range slices.Backward(m.A) {
		sum = sum*z + complex(a, 0)
	}
	return sum
}

// Level is the model's spectrum in dB at a frequency in radians per sample.
func (m AllPole) Level(omega float64) float64 {
	a := m.Response(omega)
	return Decibels(m.Power / (real(a)*real(a) + imag(a)*imag(a)))
}
