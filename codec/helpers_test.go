package codec_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/testsignal"
)

func speech(seed uint64, frames int) []int16 {
	return testsignal.Speech(seed, time.Duration(frames)*codec.FrameDuration)
}

func frameOf(pcm []int16, i int) []int16 { return pcm[i*codec.FrameSamples:][:codec.FrameSamples] }

func encode(t testing.TB, pcm []int16, options codec.EncoderOptions) (frames [][]byte) {
	t.Helper()
	encoder := codec.NewEncoder(options)
	for chunk := range slices.Chunk(pcm, codec.FrameSamples) {
		frame, err := encoder.Encode([]byte{}, chunk)
		if err != nil {
			t.Fatal(err)
		}
		frames = append(frames, frame)
	}
	return frames
}

// decode plays frames through a new decoder. A nil frame is lost.
func decode(t testing.TB, frames [][]byte) []int16 {
	t.Helper()
	decoder, pcm := codec.NewDecoder(), make([]int16, len(frames)*codec.FrameSamples)
	for i, frame := range frames {
		if err := decoder.Decode(frameOf(pcm, i), frame); err != nil {
			t.Fatalf("frame %d: %v", i, err)
		}
	}
	return pcm
}

func truncated(frames [][]byte, layers int) [][]byte {
	cut := make([][]byte, len(frames))
	for i, frame := range frames {
		cut[i] = codec.Truncate(frame, layers)
	}
	return cut
}

func meanBytes(frames [][]byte) float64 {
	return float64(len(slices.Concat(frames...))) / float64(len(frames))
}

// level is the RMS in dB against one least significant bit.
func level(pcm []int16) float64 {
	var energy float64
	for _, s := range pcm {
		energy += float64(s) * float64(s)
	}
	return 10 * math.Log10(energy/float64(len(pcm))+1e-3)
}

// snr compares got with want, in dB, as far as both reach.
func snr(want, got []int16) float64 {
	signal, noise := 1e-3, 1e-6
	for i := range min(len(want), len(got)) {
		signal += float64(want[i]) * float64(want[i])
		noise += math.Pow(float64(want[i])-float64(got[i]), 2)
	}
	return 10 * math.Log10(signal/noise)
}

// generate samples a function of time in seconds, and clips it.
func generate(frames int, f func(t float64) float64) []int16 {
	pcm := make([]int16, frames*codec.FrameSamples)
	for i := range pcm {
		pcm[i] = int16(max(min(math.Round(f(float64(i)/codec.SampleRate)), math.MaxInt16), math.MinInt16))
	}
	return pcm
}

func withNoise(pcm []int16, rms float64) []int16 {
	random, i := rand.New(rand.NewPCG(2, 2)), -1
	return generate(len(pcm)/codec.FrameSamples, func(float64) float64 {
		i++
		return float64(pcm[i]) + rms*random.NormFloat64()
	})
}

type signal struct {
	name string
	pcm  []int16
}

// hardSignals are what a speech codec does not expect.
func hardSignals(frames int) []signal {
	tone := func(hz, t float64) float64 { return math.Sin(2 * math.Pi * hz * t) }
	silence, voice := make([]int16, frames*codec.FrameSamples), speech(9, frames)
	return []signal{
		{"silence", silence},
		{"DC", generate(frames, func(float64) float64 { return -32768 })},
		{"clipped speech", generate(frames, func(t float64) float64 { return 100 * float64(voice[int(t*codec.SampleRate+0.5)]) })},
		{"square wave", generate(frames, func(t float64) float64 { return 1e9 * tone(203, t) })},
		{"DTMF", generate(frames, func(t float64) float64 { return 8000 * (tone(770, t) + tone(1336, t)) })},
		{"sweep", generate(frames, func(t float64) float64 { return 30000 * tone(t*4000*50/float64(frames), t) })},
		{"high tone", generate(frames, func(t float64) float64 { return 30000 * tone(6100, t) })},
		{"clicks", generate(frames, func(t float64) float64 { return 32767 * max(1-math.Mod(t*codec.SampleRate+0.001, 1000), 0) })},
		{"white noise", withNoise(silence, 15000)},
		{"faint noise", withNoise(silence, 2)},
	}
}
