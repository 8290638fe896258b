package jitter

import (
	"math"

	"github.com/klms-voice/klms/codec"
)

const (
	// Pitch periods in samples: 400 down to 67 Hz.
	minPeriod = 40
	maxPeriod = 240
	// matchSamples is the length over which two periods are compared.
	matchSamples = codec.FrameSamples - maxPeriod
	// minLikeness is the correlation at which a period can be added or dropped unheard.
	minLikeness = 0.85

	// A frame is quiet if it is 30 dB below the recent peak, or hardly audible.
	quietShare  = 0.001
	quietEnergy = 30 * 30
	// peakDecay lets the peak fall by 2 dB a second.
	peakDecay = 0.99
)

// A stretcher holds decoded audio until it is read. It makes a frame longer or
// shorter by one pitch period, cross-fading between two periods that are alike.
type stretcher struct {
	// buf holds the last maxPeriod samples played, then the current frame.
	buf        [maxPeriod + codec.FrameSamples + maxPeriod]int16
	start, end int // the unread part, from the start of the frame
	peak       float32
}

// next returns the room for the next frame, once the last has been read.
func (s *stretcher) next() []int16 {
	copy(s.buf[:maxPeriod], s.buf[s.end:])
	s.start, s.end = 0, codec.FrameSamples
	return s.buf[maxPeriod:][:s.end]
}

func (s *stretcher) empty() bool { return s.start == s.end }

func (s *stretcher) read(pcm []int16) int {
	n := copy(pcm, s.buf[maxPeriod+s.start:maxPeriod+s.end])
	s.start += n
	return n
}

// trim keeps only so many samples of a frame of noise.
func (s *stretcher) trim(samples int) { s.end = min(max(samples, 1), s.end) }

// quiet reports whether the frame is part of a pause. Call it once for each frame.
func (s *stretcher) quiet() bool {
	var sum int64
	for i := maxPeriod; i < maxPeriod+codec.FrameSamples; i += 2 {
		sum += int64(s.buf[i]) * int64(s.buf[i])
	}
	energy := float32(sum) / (codec.FrameSamples / 2)
	s.peak = max(s.peak*peakDecay, energy, quietEnergy)
	return energy < max(quietShare*s.peak, quietEnergy)
}

// period finds the shift, forwards (direction 1) or backwards (-1), at which the
// audio best matches the start of the frame.
func (s *stretcher) period(direction int) (period int, likeness float64) {
	here := s.buf[maxPeriod:][:matchSamples]
	hereEnergy := dot(here, here)
	period, likeness = minPeriod, -1
	for shift := minPeriod; shift <= maxPeriod; shift++ {
		there := s.buf[maxPeriod+direction*shift:][:matchSamples]
		thereEnergy := dot(there, there)
		// Unlike a correlation, this also falls when the two differ in level.
		if match := 2 * dot(here, there) / math.Max(hereEnergy+thereEnergy, 1); match > likeness {
			period, likeness = shift, match
		}
	}
	return period, likeness
}

func dot(a, b []int16) float64 {
	var sum int64
	for i, x := range a {
		sum += int64(x) * int64(b[i])
	}
	return float64(sum)
}

// lengthen plays the period before the frame once more.
func (s *stretcher) lengthen(period int) {
	frame := s.buf[maxPeriod:]
	copy(frame[period:], frame[:s.end])
	crossfade(frame[:period], frame[:matchSamples], s.buf[maxPeriod-period:])
	s.end += period
}

// shorten drops the frame's first period.
func (s *stretcher) shorten(period int) {
	frame := s.buf[maxPeriod:]
	s.end -= period
	crossfade(frame[:s.end], frame[:matchSamples], frame[period:])
}

// crossfade fills dst with to, fading in from the samples of from. dst may be from.
func crossfade(dst, from, to []int16) {
	fade := min(len(from), len(dst))
	for i := range fade {
		dst[i] = int16((int(from[i])*(fade-i) + int(to[i])*i) / fade)
	}
	copy(dst[fade:], to[fade:])
}
