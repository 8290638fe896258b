package codec

import (
	"github.com/klms-voice/klms/codec/internal/conceal"
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/frame"
	"github.com/klms-voice/klms/codec/internal/highband"
	"github.com/klms-voice/klms/codec/internal/mdct"
	"github.com/klms-voice/klms/codec/internal/qmf"
)

// The course of a lost frame, in octaves.
const (
	// With nothing to lead up to, the first lost frame fades by less than later ones.
	firstFade, laterFade = -0.4, -0.75
	// The noise and the high band fade this many times as fast, since they are purely guessed.
	noiseHaste = 1.5
	// When the next frame is known, the level moves by a share of the way there,
	// aims a little under, and rises only so far: an onset must not come early.
	bridgeShare, bridgeUnder, mostRise, mostFall = 0.8, 0.1, 0.3, 6
	// What is filled in stays under the level that it stands for.
	lowNoiseUnder, highNoiseUnder = 0.5, 0.3
)

// A sound is the spectrum of one block, as levels.
type sound struct {
	low  [mdct.Groups]float32
	high [highband.Bands]float32
}

func soundOf(low *mdct.Levels, high *highband.Intensities, block int) sound {
	return sound{*low.Block(block), [highband.Bands]float32(high[block*highband.Bands:])}
}

// towards moves s a share of the way to other, and then by so many octaves.
func (s sound) towards(other *sound, share, octaves float32) sound {
	for i := range s.low {
		s.low[i] = max(dsp.Mix(s.low[i], other.low[i], share)+float32(octaves), silentLevel)
	}
	for i := range s.high {
		s.high[i] = max(dsp.Mix(s.high[i], other.high[i], share)+float32(octaves), silentLevel)
	}
	return s
}

// lowLevel is log2 of the low band's amplitude, up to a constant.
func (s *sound) lowLevel() float32 {
	var power float32
	for _, level := range &s.low {
		power += dsp.Exp2(2 * level)
	}
	return float32(0.5 * dsp.Log2(power))
}

// Conceal writes FrameSamples samples to pcm in place of a lost frame. After a
// silence descriptor it goes on with the comfort noise.
func (d *Decoder) Conceal(pcm []int16) error { return d.ConcealBefore(pcm, nil) }

// ConcealBefore is Conceal for when the frame after the lost one has already
// arrived: it leads up to that frame's pitch, level and spectrum. It does not
// play next, and ignores one that is empty or damaged.
func (d *Decoder) ConcealBefore(pcm []int16, next []byte) error {
	if len(pcm) != FrameSamples {
		return ErrFrameSize
	}
	var core qmf.Band
	switch d.state {
	case waiting:
		clear(pcm)
		return nil
	case playing, concealing:
		d.conceal(&core, next)
	}
	d.synthesis.start(&core)
	d.play(pcm)
	return nil
}

// conceal returns the periodic part of a lost frame, and has the synthesis fill in the rest.
func (d *Decoder) conceal(core *qmf.Band, next []byte) {
	course := conceal.Course{Fade: laterFade}
	if d.state == playing {
		d.concealer.Start(d.low.History(), d.lastLag)
		course.Fade = firstFade
	}
	d.state, d.highBand = concealing, min(d.highBand, HighBandEstimated)

	goal := d.last.towards(&d.last, 0, noiseHaste*course.Fade)
	if f := &d.frame; len(next) > 0 && !IsSilence(next) && f.ReadCore(next) {
		f.Describe()
		goal.low = *f.Envelope.Signal.Block(0)
		if len(next) >= frame.Header(next[0]).End(SideLayers) {
			f.CodeSide()
			goal = soundOf(&f.Envelope.Signal, &f.Parameters.Intensities, 0)
		}
		rise := float32(bridgeShare*(goal.lowLevel()-d.last.lowLevel())) - bridgeUnder
		course = conceal.Course{Fade: dsp.Clamp(rise, -mostFall, mostRise), Next: &f.Low}
	}
	d.concealer.Next(core, d.low.History(), course)
	d.low.Substitute(core)

	noise, before := float32(0.5*dsp.Log2(d.concealer.Noisiness()+1e-3))-lowNoiseUnder, d.last
	for b := range mdct.Blocks {
		d.last = before.towards(&goal, float32(b+1)/(mdct.Blocks+1), 0)
		d.synthesis.fillWith(&d.last, b, noise, -highNoiseUnder)
	}
}
