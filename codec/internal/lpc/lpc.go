// Package lpc is linear prediction: fitting a predictor, running it, and
// converting it to and from line spectral frequencies.
package lpc

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
)

// Order is the number of past samples that a Predictor weighs.
const Order = 12

// A Predictor estimates x[n] as the sum of p[i] * x[n-1-i]. Its error filter
// is called A(z).
type Predictor [Order]float32

// Fit solves for the predictor of a signal with this autocorrelation, by the
// Levinson-Durbin recursion.
func Fit(autocorrelation []float32) Predictor {
	var p [Order]float64
	remaining := float64(autocorrelation[0])
	for i := range p {
		sum := float64(autocorrelation[i+1])
		for j := range i {
			sum -= float64(p[j] * float64(autocorrelation[i-j]))
		}
		reflection := sum / remaining
		if !(reflection > -1 && reflection < 1) {
			break
		}
		previous := p
		for j := range i {
			p[j] -= float64(reflection * previous[i-1-j])
		}
		p[i] = reflection
		remaining *= 1 - float64(reflection*reflection)
	}
	var fitted Predictor
	for i := range p {
		fitted[i] = float32(p[i])
	}
	return fitted
}

// Widened returns A(z/gamma), whose resonances are broader.
func (p *Predictor) Widened(gamma float32) (widened Predictor) {
	power := gamma
	for i := range p {
		widened[i] = p[i] * power
		power *= gamma
	}
	return widened
}

// ErrorFilter returns the impulse response of A(z).
func (p *Predictor) ErrorFilter() (a [Order + 1]float32) {
	a[0] = 1
	for i := range p {
		a[i+1] = -p[i]
	}
	return a
}

// Residual sets dst to the prediction error of x, which starts Order samples earlier.
func (p *Predictor) Residual(dst, x []float32) {
	taps := [Order + 1]float32{Order: 1}
	for i := range p {
		taps[Order-1-i] = -p[i]
	}
	dsp.Combine(dst, taps[:], x, 1)
}

// Limit bounds every synthesized sample, at four times full scale, so that no
// input can drive a recursion to infinity.
const Limit = 1 << 17

// Continue is the inverse of Residual: it sets dst, of at most 160 samples, to
// what follows past given its residual.
func (p *Predictor) Continue(dst, past, residual []float32) {
	var buffer [Order + 160]float32
	copy(buffer[:], past[len(past)-Order:])
	newest := buffer[Order-1]
	for n, excitation := range residual[:len(dst)] {
		x := (*[Order + 1]float32)(buffer[n:])
		// The newest sample comes last, so that the rest need not wait for it.
		newest = excitation + float32(p[11]*x[0]) + float32(p[10]*x[1]) + float32(p[9]*x[2]) + float32(p[8]*x[3]) +
			float32(p[7]*x[4]) + float32(p[6]*x[5]) + float32(p[5]*x[6]) + float32(p[4]*x[7]) +
			float32(p[3]*x[8]) + float32(p[2]*x[9]) + float32(p[1]*x[10]) + float32(p[0]*newest)
		if size := dsp.Abs(newest); size > Limit || size < dsp.Negligible {
			newest = dsp.Flush(dsp.Clamp(newest, -Limit, Limit))
		}
		x[Order], dst[n] = newest, newest
	}
}
