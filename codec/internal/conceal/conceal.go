// Package conceal continues the low band through lost frames, by repeating
// its last pitch period through its last linear predictor.
package conceal

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/lowband"
	"github.com/klms-voice/klms/codec/internal/lpc"
	"github.com/klms-voice/klms/codec/internal/qmf"
)

const (
	lagCount = lowband.MaxLag - lowband.MinLag + 1
	// reach is how much residual is kept: the longest period and its neighbours.
	reach = 152
	// matchSamples of the latest output are matched against earlier ones to find the pitch.
	matchSamples = 40
	// statedBonus favours a lag near the one that the last frame stated.
	statedBonus = 0.3
	// A match is all noise below the first correlation, and all periodic above the second.
	unvoicedMatch, voicedMatch = 0.2, 0.6
	// The share of a decay that goes on, without and with the next frame to steer by.
	blindTrend, steeredTrend = 0.6, 0.3
	// The pitch glides to the next frame's if that is within this share of it.
	maxGlide = 0.3
	// nextSpectrumShare moves the predictor towards the next frame's.
	nextSpectrumShare = 0.25
	// damping widens the formants, so that none rings on.
	damping = 0.995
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

	latest := history[lowband.HistorySamples-matchSamples:]
	earlier := history[lowband.HistorySamples-matchSamples-lowband.MaxLag:]
	var match [lagCount]float32 // for the lag MaxLag-i
	dsp.Combine(match[:], latest, earlier, 1)
	own, best, bestScore := dsp.Energy(latest)+1, 0, float32(-2)
	for i := range match {
		energy := dsp.Energy(earlier[i:][:matchSamples]) + 1
		match[i] /= dsp.Sqrt(own * energy)
		score := match[i]
		if off := lowband.MaxLag - i - lag; 8*max(off, -off) < lag {
			score += statedBonus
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
	c.voicing = dsp.Clamp((match[best]-unvoicedMatch)/(voicedMatch-unvoicedMatch), 0, 1)
}

// Noisiness is the share of the power that is not periodic. The caller fills it with noise.
func (c *Concealer) Noisiness() float32 { return 1 - float32(c.voicing*c.voicing) }

// Next returns in dst the periodic part of the next lost frame.
func (c *Concealer) Next(dst *qmf.Band, history *[lowband.HistorySamples]float32, course Course) {
	endLag, trend := c.lag, float32(blindTrend)
	if next := course.Next; next != nil && next.Kind != lowband.Backward {
		trend = steeredTrend
		if lag := float32(next.FirstLag()); dsp.Abs(lag-c.lag) < maxGlide*c.lag {
			endLag = lag
		}
		for i, frequency := range next.LSF() {
			c.lsf[i] = dsp.Mix(c.lsf[i], frequency, nextSpectrumShare)
		}
	}
	// A sound that was fading goes on fading.
	gain := dsp.Mix(1, c.decay, trend) * dsp.Sqrt(c.voicing) * dsp.Exp2(course.Fade*c.lag/qmf.BandSamples)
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
	predictor = predictor.Widened(damping)
	predictor.Continue(dst[:], history[:], c.residual[reach:])
}
