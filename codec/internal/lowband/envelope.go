package lowband

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/mdct"
)

// An Envelope is what a frame's own bytes say about its spectrum. Unlike the
// decoded signal it is the same after a loss, so later layers can be coded by it.
type Envelope struct {
	// Signal is the low band.
	Signal mdct.Levels
	// Error is what the core is expected to have missed.
	Error mdct.Levels
	// Uncoded is the share of Error's power, from 0 to 1, that is signal left
	// out rather than noise put in.
	Uncoded [len(mdct.Levels{})]float32
}

// Envelope describes f.
func (f *Frame) Envelope(e *Envelope) {
	const (
		// noiseBelowStep is the level of the quantizer's error against its step, in octaves.
		noiseBelowStep = 0.3
		// periodicShare is how much of a pitch filter's gain in power shows in the signal.
		periodicShare = 0.8
	)
	a, w := f.Predictor.ErrorFilter(), f.weighting()
	signalShape, noiseShape := inversePower(a[:]), inversePower(w[:])
	for b := range mdct.Blocks {
		var excitation, residual, noise float32
		for s := 2 * b; s < 2*b+2; s++ {
			power, gain := dsp.Exp2(2*f.LogExcitation(s)-1), f.PitchGain(s)
			excitation += power
			residual += power / (1 - float32(periodicShare*float32(gain*gain)))
			noise += dsp.Exp2(2*(f.logSubframeStep(s)-noiseBelowStep) - 1)
		}
		switch f.Kind {
		case Backward:
			signalShape = f.backwardShape(b)
		case Quiet:
			noise *= 1 << 20
		}
		for g := range mdct.Groups {
			i, fresh, ceiling := b*mdct.Groups+g, float32(excitation*signalShape[g]), float32(noise*noiseShape[g])
			e.Uncoded[i] = ceiling / (fresh + ceiling)
			e.Error[i], e.Signal[i] = fresh*e.Uncoded[i], residual*signalShape[g]
		}
	}
	dsp.Log2s(e.Error[:])
	dsp.Log2s(e.Signal[:])
	for i := range e.Error {
		e.Error[i], e.Signal[i] = 0.5*e.Error[i], 0.5*e.Signal[i]
	}
}

// backwardShape guesses a spectrum that is not sent: whatever the output has
// above its excitation lies below 1.2 kHz, the more the lower.
func (f *Frame) backwardShape(block int) (shape [mdct.Groups]float32) {
	const groups = 6
	slope := max(f.logVolume()-f.LogExcitation(2*block), 0) / (groups / 2)
	for g := range shape {
		shape[g] = dsp.Exp2(slope * float32(max(groups-g, 0)))
	}
	return shape
}

// Responses are sampled twice in each group.
const responsePoints = 2 * mdct.Groups

var responseCosines = func() (m [(weightingOrder + 1) * responsePoints]float32) {
	for i := range m {
		lag, point := i/responsePoints, i%responsePoints
		m[i] = float32(min(lag+1, 2)) * dsp.CosPi(float32(lag*(2*point+1))/(2*responsePoints))
	}
	return m
}()

// inversePower is the mean of 1/|H|² over each group, for a filter H.
func inversePower(filter []float32) (shape [mdct.Groups]float32) {
	var padded [48]float32
	var autocorrelation [24]float32
	copy(padded[:], filter)
	dsp.Combine(autocorrelation[:], filter, padded[:], 1)
	var power [responsePoints]float32
	dsp.Combine(power[:], autocorrelation[:len(filter)], responseCosines[:], responsePoints)
	floor := float32(1e-6 * autocorrelation[0]) // rounding can leave a sharp peak negative
	for g := range shape {
		shape[g] = 0.5/(dsp.Abs(power[2*g])+floor) + 0.5/(dsp.Abs(power[2*g+1])+floor)
	}
	return shape
}

// Fill sets the level of the noise that stands in for what the pulses left out.
// It stays well under the truth, and more so where anything was coded.
func (e *Envelope) Fill(fill *mdct.Levels) {
	const octavesUnder = 1.5
	*fill = e.Uncoded
	dsp.Log2s(fill[:])
	for i, uncoded := range fill {
		fill[i] = e.Error[i] - octavesUnder + (uncoded + uncoded)
	}
}
