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
	lagCount = lowband.MaxLag - lowband.MinLag + 1
	// reach is how much residual is kept: the longest period and its neighbours.
	reach = 152
)

var (
	voicedLo, voicedHi = tune.F("VLO", 0.2), tune.F("VHI", 0.6)
	matchN             = tune.I("MATCH", 40)
	widen              = tune.F("CWIDEN", 0.995)
	trend              = tune.F("CTREND", 0.6)
	trendKnown         = tune.F("CTREND2", 0.3)
	maxGlide           = tune.F("GLIDE", 0.2)
	glideShare         = tune.F("GLIDES", 1)
	lpcShare           = tune.F("CLPC", 0.5)
	stated             = tune.F("CSTATED", 0.1)
)

// A Course says where a lost frame should lead.
type Course struct {
	// Fade is the change of level over the frame, in octaves.
	Fade float32
	// Next is the frame after it, or nil.
	Next *lowband.Frame
}

// A Concealer fills one run of lost frames.
type Concealer struct {
	lsf      lpc.LSF
	residual [reach + qmf.BandSamples]float32
	lag      float32
	// decay is the gain from one period to the next before the loss, at most 1.
	decay   float32
	voicing float32
}

// Start studies the output before the loss. lag is the last pitch that was received, or 0.
func (c *Concealer) Start(history *[lowband.HistorySamples]float32, lag int) {
	c.lsf = lowband.FitSpectrum((*[lowband.WindowSamples]float32)(history[lowband.HistorySamples-lowband.WindowSamples:]))
	predictor := c.lsf.Predictor()
	predictor.Residual(c.residual[qmf.BandSamples:], history[lowband.HistorySamples-reach-lpc.Order:])

	latest := history[lowband.HistorySamples-matchN:]
	earlier := history[lowband.HistorySamples-matchN-lowband.MaxLag:]
	var match [lagCount]float32 // for the lag MaxLag-i
	dsp.Combine(match[:], latest, earlier, 1)
	own, best, bestScore := dsp.Energy(latest)+1, 0, float32(-2)
	for i := range match {
		energy := dsp.Energy(earlier[i:][:matchN]) + 1
		match[i] /= dsp.Sqrt(own * energy)
		score := match[i]
		if off := lowband.MaxLag - i - lag; 8*max(off, -off) < lag {
			score += stated
		}
		if score > bestScore {
			best, bestScore, c.decay = i, score, min(dsp.Sqrt(own/energy), 1)
		}
	}
	c.lag = float32(lowband.MaxLag - best)
	if best > 0 && best < lagCount-1 {
		// The top of a parabola through the three best matches lies between samples.
		longer, shorter := match[best]-match[best-1], match[best]-match[best+1]
		c.lag += dsp.Clamp(0.5*(shorter-longer)/(dsp.Abs(shorter+longer)+1e-6), -0.5, 0.5)
	}
	c.voicing = dsp.Clamp((match[best]-voicedLo)/(voicedHi-voicedLo), 0, 1)
}

// Noisiness is the share of the power that is not periodic. The caller fills it with noise.
func (c *Concealer) Noisiness() float32 { return 1 - float32(c.voicing*c.voicing) }

// Next returns in dst the periodic part of the next lost frame.
func (c *Concealer) Next(dst *qmf.Band, history *[lowband.HistorySamples]float32, course Course) {
	endLag, t := c.lag, trend
	if next := course.Next; next != nil && next.Kind != lowband.Backward {
		t = trendKnown
		if lag := float32(next.FirstLag()); dsp.Abs(lag-c.lag) < maxGlide*c.lag {
			endLag = dsp.Mix(c.lag, lag, glideShare)
		}
		for i, frequency := range next.LSF() {
			c.lsf[i] = dsp.Mix(c.lsf[i], frequency, lpcShare)
		}
	}
	// A sound that was fading goes on fading.
	gain := dsp.Mix(1, c.decay, t) * dsp.Sqrt(c.voicing) * dsp.Exp2(course.Fade*c.lag/qmf.BandSamples)
	copy(c.residual[:], c.residual[qmf.BandSamples:])
	for n := range qmf.BandSamples {
		lag := dsp.Mix(c.lag, endLag, float32(n)/qmf.BandSamples)
		whole := int(lag)
		// Interpolating dulls each repetition a little, which keeps it from buzzing.
		period := c.residual[reach+n-whole-1:]
		c.residual[reach+n] = dsp.Flush(gain * dsp.Mix(period[1], period[0], lag-float32(whole)))
	}
	c.lag = endLag
	c.lsf.Stabilize()
	predictor := c.lsf.Predictor()
	predictor = predictor.Widened(widen)
	predictor.Continue(dst[:], history[:], c.residual[reach:])
}
