package sound

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/codec"
)

func TestRingKeepsOrderAcrossThreads(t *testing.T) {
	r := ring{samples: make([]float32, 37)}
	sent := make([]float32, 20000)
	for i := range sent {
		sent[i] = float32(i)
	}
	go func() {
		random := rand.New(rand.NewPCG(1, 1))
		for rest := sent; len(rest) > 0; runtime.Gosched() {
			rest = rest[r.write(rest[:min(len(rest), random.IntN(50))]):]
		}
	}()
	random, got := rand.New(rand.NewPCG(2, 2)), make([]float32, len(sent))
	for rest := got; len(rest) > 0; runtime.Gosched() {
		rest = rest[r.read(rest[:min(len(rest), random.IntN(50))]):]
	}
	assert.True(t, slices.Equal(sent, got))
}

func serving(t *testing.T, kind Kind, rate int) *Stream {
	t.Helper()
	s, err := newStream(Device{Name: "Test", Rate: rate}, kind)
	require.NoError(t, err)
	s.serving.Store(true)
	return s
}

func TestCallbacksDoNotAllocateOrWaitForTheCall(t *testing.T) {
	for _, kind := range []Kind{Microphone, Speaker} {
		s, buffer := serving(t, kind, 48000), slices.Repeat([]float32{1}, 480)
		assert.Zero(t, testing.AllocsPerRun(200, func() { s.callback(buffer) }))
		assert.Greater(t, s.Dropouts(), int64(100))
		assert.Equal(t, kind == Speaker, slices.Max(buffer) == 0, "a speaker that runs dry plays silence")
	}
}

func TestAToneKeepsItsPitchAndLengthAtAnyRate(t *testing.T) {
	for _, rate := range []int{8000, 44100, 96000} {
		speaker, microphone, buffer := serving(t, Speaker, rate), serving(t, Microphone, rate), make([]float32, rate/100)
		var heard []int16
		said := 0
		for range 100 {
			require.NoError(t, speaker.fill(func(pcm []int16) error {
				for i := range pcm {
					pcm[i], said = int16(10000*math.Sin(2*math.Pi*440*float64(said)/codec.SampleRate)), said+1
				}
				return nil
			}))
			speaker.callback(buffer)
			microphone.callback(buffer)
			require.NoError(t, microphone.drain(func(pcm []int16) error { heard = append(heard, pcm...); return nil }))
		}
		require.Len(t, heard, codec.SampleRate)
		cycles := 0
		for i := codec.SampleRate / 2; i < len(heard); i++ {
			if heard[i-1] < 0 && heard[i] >= 0 {
				cycles++
			}
		}
		assert.InDelta(t, 220, cycles, 1)
		assert.InDelta(t, 10000, slices.Max(heard[codec.SampleRate/2:]), 100)
		assert.Zero(t, speaker.Dropouts()+microphone.Dropouts())
	}
}

func TestASpeakerThatAsksInBurstsStopsRunningDry(t *testing.T) {
	s, buffer := serving(t, Speaker, 48000), make([]float32, 480)
	bursts := func() int64 {
		for range 20 {
			require.NoError(t, s.fill(func([]int16) error { return nil }))
			for range 8 {
				s.callback(buffer)
			}
		}
		return s.Dropouts()
	}
	learning := bursts()
	assert.Positive(t, learning)
	assert.Equal(t, learning, bursts())
}

func TestADeviceThatStopsIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := serving(t, Microphone, 48000).Run(t.Context(), func([]int16) error { return nil })
		assert.ErrorContains(t, err, `the microphone "Test" has stopped`)
	})
}

func TestPick(t *testing.T) {
	devices := []Device{{Number: 2, Name: "USB Headset 7"}, {Number: 5, Name: "USB"}, {Number: 7, Name: "Built-in", Default: true}}
	for wanted, number := range map[string]int{"": 7, "7": 7, "USB": 5, "headSET": 2} {
		device, err := pick(devices, Speaker, wanted)
		require.NoError(t, err)
		assert.Equal(t, number, device.Number, wanted)
	}
	for wanted, want := range map[string]string{"us": "2 speakers match", "HDMI": "0 speakers match"} {
		_, err := pick(devices, Speaker, wanted)
		assert.ErrorContains(t, err, want)
	}
	_, err := pick(nil, Microphone, "")
	assert.ErrorContains(t, err, "this machine has no microphone")
}
