// Package testframes gives tests real encoded frames, however many they need, at little cost.
package testframes

import (
	"slices"
	"sync"
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/testsignal"
)

// Speech returns a frame of synthetic speech with all its layers, which must not be
// changed. The stream has no DTX, and repeats after some seconds.
func Speech[N int | int64](number N) []byte {
	frames := speech()
	return frames[uint64(number)%uint64(len(frames))]
}

// Silence returns a silence descriptor of faint noise, which must not be changed.
func Silence() []byte { return silence() }

var speech = sync.OnceValue(func() [][]byte {
	return encode(testsignal.Speech(1, 4020*time.Millisecond), codec.EncoderOptions{})
})

var silence = sync.OnceValue(func() []byte {
	noise := make([]int16, 4*codec.SampleRate)
	state := uint32(1)
	for i := range noise {
		state = state*1664525 + 1013904223
		noise[i] = int16(state>>16) >> 10
	}
	frames := encode(noise, codec.EncoderOptions{DTX: true})
	return frames[slices.IndexFunc(frames, codec.IsSilence)]
})

func encode(pcm []int16, options codec.EncoderOptions) (frames [][]byte) {
	encoder := codec.NewEncoder(options)
	for chunk := range slices.Chunk(pcm, codec.FrameSamples) {
		frame, err := encoder.Encode(nil, chunk)
		if err != nil {
			panic(err) // the signals above are whole frames
		}
		frames = append(frames, frame)
	}
	return frames
}
