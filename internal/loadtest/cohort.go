package loadtest

import (
	"math"
	"time"

	"github.com/klms-voice/klms/codec"
)

// A cohort is the listeners of one Group, and what they have heard so far.
type cohort struct {
	Group
	listeners []*listener
	pending   []Change
	meter     delayMeter

	glimpses tally // layers only
	total    tally
	delays   histogram
	timeline []Figures
}

type listener struct {
	member
	seed uint64
	ear  *ear // nil unless it decodes
}

// applyChanges brings the links up to a time.
func (c *cohort) applyChanges(elapsed time.Duration) {
	for ; len(c.pending) > 0 && c.pending[0].At <= elapsed; c.pending = c.pending[1:] {
		for _, l := range c.listeners {
			l.Impair(c.pending[0].config(l.seed))
		}
	}
}

// glimpse notes the layers that a few of the listeners are playing now.
func (c *cohort) glimpse() {
	const few = 16
	for _, l := range c.listeners[:min(few, len(c.listeners))] {
		for _, t := range l.Stats().Talkers {
			if t.Speaking && t.Layers > 0 {
				c.glimpses.add(1, tally{layers: int64(t.Layers), layerSamples: 1})
			}
		}
	}
}

// sample adds to the timeline the interval that ends now.
func (c *cohort) sample(interval time.Duration) {
	now := c.glimpses
	for _, l := range c.listeners {
		r := l.Stats().Received
		now.add(1, tally{
			packets: r.Packets, lost: r.PacketsLost, payloadBytes: r.PayloadBytes, wireBytes: r.WireBytes,
			delivered: r.Delivered, due: r.Frames, recovered: r.Recovered, concealed: r.Concealed,
		})
	}
	lately, delays := now, c.meter.take()
	lately.add(-1, c.total)
	c.total = now
	c.delays.merge(delays)
	c.timeline = append(c.timeline, lately.figures(len(c.listeners), interval, delays))
}

// A tally sums the counters of several listeners.
type tally struct {
	packets, lost, payloadBytes, wireBytes int64
	delivered, due, recovered, concealed   int64
	layers, layerSamples                   int64
}

func (t *tally) add(sign int64, other tally) {
	t.packets += sign * other.packets
	t.lost += sign * other.lost
	t.payloadBytes += sign * other.payloadBytes
	t.wireBytes += sign * other.wireBytes
	t.delivered += sign * other.delivered
	t.due += sign * other.due
	t.recovered += sign * other.recovered
	t.concealed += sign * other.concealed
	t.layers += sign * other.layers
	t.layerSamples += sign * other.layerSamples
}

func (t *tally) figures(listeners int, over time.Duration, delays *histogram) Figures {
	kbpsPerByte := 8 / over.Seconds() / 1000 / float64(listeners)
	lost := max(t.lost, 0) // a late packet lowers the count
	return Figures{
		PayloadKbps:      float64(t.payloadBytes) * kbpsPerByte,
		WireKbps:         float64(t.wireBytes) * kbpsPerByte,
		LostPercent:      percent(lost, lost+t.packets),
		RecoveredPercent: percent(t.recovered, t.due),
		ConcealedPercent: percent(t.concealed, t.due),
		MeanLayers:       float64(t.layers) / float64(max(t.layerSamples, 1)),
		DelayP50Ms:       delays.quantile(0.5),
		DelayP99Ms:       delays.quantile(0.99),
	}
}

// clipSamples is how much of a listener's audio the report holds.
const clipSamples = 8 * codec.SampleRate

// An ear measures what a decoding listener plays, and may keep the middle of it.
type ear struct {
	energy   float64
	samples  int
	clipFrom int
	clip     []int16
}

func newEar(duration time.Duration, keepClip bool) *ear {
	e := &ear{clipFrom: (int(duration.Seconds()*codec.SampleRate) - clipSamples) / 2}
	if keepClip {
		e.clip = make([]int16, 0, clipSamples)
	}
	return e
}

func (e *ear) hear(pcm []int16) {
	if e.samples >= e.clipFrom {
		e.clip = append(e.clip, pcm[:min(len(pcm), cap(e.clip)-len(e.clip))]...)
	}
	for _, s := range pcm {
		e.energy += float64(s) * float64(s)
	}
	e.samples += len(pcm)
}

// level is in dB below full scale, and stops at that of 16-bit rounding.
func (e *ear) level() float64 {
	return 10 * math.Log10(max(e.energy/float64(max(e.samples, 1)), 1.0/12)/(1<<30))
}
