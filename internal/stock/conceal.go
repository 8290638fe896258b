package stock

import (
	"math"
	"slices"

	"github.com/klms-voice/klms/codec"
)

// Times in ms.
const (
	minPeriod, maxPeriod = 3, 15
	matchTime            = 10
	// A repetition keeps its level for holdTime, and is silent after fadeTime more.
	holdTime, fadeTime = 10, 60
	joinTime           = 5
)

// A repeater stands in for lost audio by repeating its last pitch period, for the
// codecs that have no concealment of their own.
type repeater struct {
	perMs   int     // samples
	history []int16 // the newest last
	tail    []int16 // goes on from the last repetition
}

// remember takes decoded audio, and fades it in if it follows a repetition.
func (r *repeater) remember(pcm []int16) {
	for i, sample := range r.tail[:min(len(r.tail), len(pcm))] {
		pcm[i] = int16((int(sample)*(len(r.tail)-i) + int(pcm[i])*i) / len(r.tail))
	}
	keep := (maxPeriod + matchTime) * r.perMs
	r.history, r.tail = append(r.history, pcm[max(len(pcm)-keep, 0):]...), r.tail[:0]
	r.history = slices.Delete(r.history, 0, max(len(r.history)-keep, 0))
}

// repeat appends so many samples to dst.
func (r *repeater) repeat(dst []int16, samples int) []int16 {
	cycle, end := r.lastPeriod(), len(dst)+samples
	for i := range samples + joinTime*r.perMs {
		gain := min(max(1-float64(i-holdTime*r.perMs)/float64(fadeTime*r.perMs), 0), 1)
		dst = append(dst, int16(gain*float64(cycle[i%len(cycle)])))
	}
	r.remember(dst[end-samples : end])
	r.tail = append(r.tail, dst[end:]...)
	return dst[:end]
}

func (r *repeater) lastPeriod() []int16 {
	h, match := r.history, matchTime*r.perMs
	if len(h) < (maxPeriod+matchTime)*r.perMs {
		return []int16{0}
	}
	period, best := 0, math.Inf(-1)
	for shift := minPeriod * r.perMs; shift <= maxPeriod*r.perMs; shift++ {
		var both, energy int64
		for i := len(h) - match; i < len(h); i++ {
			both += int64(h[i]) * int64(h[i-shift])
			energy += int64(h[i-shift]) * int64(h[i-shift])
		}
		if likeness := float64(both) / math.Sqrt(float64(energy+1)); likeness > best {
			period, best = shift, likeness
		}
	}
	return h[len(h)-period:]
}

// A g722Decoder conceals loss.
type g722Decoder struct {
	coder    g722Coder
	repeater repeater
	codes    []byte
}

func newG722Decoder() Decoder {
	return &g722Decoder{coder: *newG722Coder(), repeater: repeater{perMs: codec.SampleRate / 1000}}
}

func (d *g722Decoder) Decode(dst []int16, payload []byte) ([]int16, error) {
	pcm, err := d.coder.Decode(dst, payload)
	d.repeater.remember(pcm[len(dst):])
	return pcm, err
}

// Recover also codes what it makes up, and decodes that. Otherwise the predictors would be
// out of step with the next packet, which could then play far too loud.
func (d *g722Decoder) Recover(dst []int16, samples int, _ []byte) []int16 {
	const delay = 2*len(splitTaps) - 2 // of the two filter banks
	samples &^= 1
	pcm := d.repeater.repeat(dst, samples)
	ahead := append(pcm, d.repeater.tail[:delay]...)[len(dst):]
	encoder := g722Coder{low: d.coder.low, high: d.coder.high}
	for i := 0; i < delay; i += 2 {
		encoder.filter(int32(ahead[i]), int32(ahead[i+1]))
	}
	d.codes, _ = encoder.Encode(d.codes[:0], ahead[delay:])
	pcm, _ = d.coder.Decode(pcm[:len(dst)], d.codes)
	return pcm
}
