// Package conceal continues the low band through lost frames, by repeating
// its last pitch period through its last linear predictor.
package conceal

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/lowband"
	"github.com/klms-voice/klms/codec/internal/lpc"
	"github.com/klms-voice/klms/codec/internal/qmf"
	"github.com/klms-voice/klms/codec/internal/tune"
)

const (
	// matchSamples of the latest output are compared with earlier ones to find the period.
	matchSamples = 80
	lagCount     = lowband.MaxLag - lowband.MinLag + 1
	reach        = 152
)

var (
	fade0, fade1 = tune.F("FADE0", 0.8), tune.F("FADE1", 0.6)
	voicedLo, voicedHi = tune.F("VLO", 0.2), tune.F("VHI", 0.6)
	matchN = tune.I("MATCH", 64)
	widen = tune.F("CWIDEN", 0.995)
	smooth = tune.F("CSMOOTH", 0.1)
	trend = tune.F("CTREND", 1)
)

// A Concealer fills one run of lost frames.
type Concealer struct {
	predictor lpc.Predictor
	residual  [reach + qmf.BandSamples]float32
	lag       int
	// periodGain scales each repetition of the period.
	periodGain float32
	voicing    float32
	lost       int
}

// Start studies the output before the loss.
func (c *Concealer) Start(history *[lowband.HistorySamples]float32) {
	lsf := lowband.FitSpectrum((*[lowband.WindowSamples]float32)(history[lowband.HistorySamples-lowband.WindowSamples:]))
	*c = Concealer{predictor: lsf.Predictor()}
	c.predictor.Residual(c.residual[qmf.BandSamples:], history[lowband.HistorySamples-reach-lpc.Order:])

	latest := history[lowband.HistorySamples-matchN:]
	earlier := history[lowband.HistorySamples-matchN-lowband.MaxLag:]
	var products [lagCount]float32
	dsp.Combine(products[:], latest, earlier, 1)
	own, best := dsp.Energy(latest)+1, float32(-1)
	for i, product := range products {
		energy := dsp.Energy(earlier[i:][:matchN]) + 1
		if match := product / dsp.Sqrt(own*energy); match > best {
			best, c.lag = match, lowband.MaxLag-i
			// A sound that was fading goes on fading.
			c.periodGain = dsp.Mix(1, min(dsp.Sqrt(own/energy), 1), trend)
		}
	}
	c.voicing = dsp.Clamp((best-voicedLo)/(voicedHi-voicedLo), 0, 1)
	c.periodGain *= dsp.Sqrt(c.voicing)
}

// Next returns in dst the periodic part of the next lost frame. It reports how
// far the sound has faded since the frame before, and the share of its power
// that is not periodic, which the caller fills with noise.
func (c *Concealer) Next(dst *qmf.Band, history *[lowband.HistorySamples]float32) (fade, noisy float32) {
	fade = fade0
	if c.lost++; c.lost > 1 {
		fade = fade1
	}
	gain := c.periodGain * dsp.Exp2(dsp.Log2(fade)*float32(c.lag)/qmf.BandSamples)
	copy(c.residual[:], c.residual[qmf.BandSamples:])
	for n := reach; n < len(c.residual); n++ {
		// Each repetition is a little duller, which keeps it from buzzing.
		period := c.residual[n-c.lag-1:]
		c.residual[n] = dsp.Flush(gain * dsp.Mix(period[1], float32(0.5*(period[0]+period[2])), smooth))
	}
	c.predictor = c.predictor.Widened(widen)
	c.predictor.Continue(dst[:], history[:], c.residual[reach:])
	return fade, 1 - float32(c.voicing*c.voicing)
}
