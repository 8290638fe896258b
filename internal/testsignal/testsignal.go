// Package testsignal synthesizes speech-like audio, so that tests need no recordings.
package testsignal

import (
	"math"
	"math/rand/v2"
	"time"
)

const (
	sampleRate = 16000
	// Levels are RMS in dB below full scale. With its pauses the signal is near -26.
	vowelLevel     = -23.5
	fricativeLevel = -31
	roomLevel      = -72
)

// vowels holds the first three formants, in Hz, of i, e, a, o and u.
var vowels = [][3]float64{{300, 2250, 3000}, {480, 1850, 2550}, {720, 1200, 2500}, {520, 880, 2450}, {330, 900, 2300}}

// Speech returns d of 16 kHz babble at about -26 dBFS: syllables with moving
// pitch and formants, fricatives at 4-7 kHz, and a pause of 0.3 to 0.7 s after
// every second or two. It starts with sound. The seed picks the voice and the
// words, and a longer signal starts with the shorter one.
func Speech(seed uint64, d time.Duration) []int16 {
	t := talker{random: rand.New(rand.NewPCG(seed, 0x6b6c6d73))}
	t.pitch = t.between(95, 230)
	pcm := make([]int16, d/(time.Second/sampleRate))
	for done := 0; done < len(pcm); {
		phrase := t.phrase()
		for _, s := range phrase[:min(len(phrase), len(pcm)-done)] {
			s += amplitude(roomLevel) * t.random.NormFloat64()
			pcm[done] = int16(min(max(math.Round(s), math.MinInt16), math.MaxInt16))
			done++
		}
	}
	return pcm
}

type talker struct {
	random *rand.Rand
	pitch  float64 // Hz
}

func (t *talker) between(low, high float64) float64 { return low + (high-low)*t.random.Float64() }

func (t *talker) lasting(shortest, longest float64) []float64 {
	return make([]float64, int(sampleRate*t.between(shortest, longest)))
}

func (t *talker) phrase() []float64 {
	var x []float64
	for syllable := range 4 + t.random.IntN(3) {
		x = append(x, shape(t.vowel(), vowelLevel+t.between(-3, 2))...)
		if syllable%2 == 0 {
			x = append(x, shape(t.fricative(), fricativeLevel+t.between(-3, 3))...)
		}
	}
	return append(x, t.lasting(0.3, 0.7)...)
}

// vowel glides from one vowel and pitch to another.
func (t *talker) vowel() []float64 {
	x := t.lasting(0.14, 0.3)
	from, to := vowels[t.random.IntN(len(vowels))], vowels[t.random.IntN(len(vowels))]
	startPitch, endPitch := t.pitch*t.between(0.9, 1.2), t.pitch*t.between(0.8, 1.1)
	var formants [3]resonator
	var upper resonator
	var phase float64
	for i := range x {
		progress := float64(i) / float64(len(x))
		step := (startPitch + (endPitch-startPitch)*progress) / sampleRate
		phase = math.Mod(phase+step, 1)
		source := sawtooth(phase, step) + 0.01*t.random.NormFloat64()
		s := source
		for k := range formants {
			s = formants[k].filter(s, from[k]+(to[k]-from[k])*progress, 90+40*float64(k))
		}
		x[i] = s + 0.04*upper.filter(source, 4700, 1200)
	}
	return x
}

func (t *talker) fricative() []float64 {
	x := t.lasting(0.07, 0.14)
	centre := t.between(4800, 6300)
	var first, second resonator
	for i := range x {
		x[i] = second.filter(first.filter(t.random.NormFloat64(), centre-400, 1400), centre+300, 1400)
	}
	return x
}

// sawtooth has the spectral slope of a voice. Its edge is rounded over two
// samples, so that a period need not be a whole number of them.
func sawtooth(phase, step float64) float64 {
	s := 2*phase - 1
	if after := 1 - phase/step; after > 0 {
		return s + after*after
	}
	if before := 1 - (1-phase)/step; before > 0 {
		return s - before*before
	}
	return s
}

// A resonator is a pair of poles with unit gain at 0 Hz.
type resonator struct{ y1, y2 float64 }

func (r *resonator) filter(x, hz, bandwidth float64) float64 {
	radius := math.Exp(-math.Pi * bandwidth / sampleRate)
	a1, a2 := 2*radius*math.Cos(2*math.Pi*hz/sampleRate), -radius*radius
	r.y1, r.y2 = (1-a1-a2)*x+a1*r.y1+a2*r.y2, r.y1
	return r.y1
}

// shape fades x in and out and brings it to a level.
func shape(x []float64, level float64) []float64 {
	const fadeSamples = 400
	var energy float64
	for i := range x {
		x[i] *= math.Sin(math.Pi / 2 * min(1, float64(min(i, len(x)-1-i))/fadeSamples))
		energy += x[i] * x[i]
	}
	gain := amplitude(level) / math.Sqrt(energy/float64(len(x)))
	for i := range x {
		x[i] *= gain
	}
	return x
}

func amplitude(dBFS float64) float64 { return 32768 * math.Pow(10, dBFS/20) }
