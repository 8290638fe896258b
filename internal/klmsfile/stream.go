// Package klmsfile encodes, cuts and decodes whole recordings, and keeps them
// in .klms files, in constant memory. docs/file-format.md specifies the file.
package klmsfile

import (
	"errors"
	"io"

	"github.com/klms-voice/klms/codec"
)

// payloadHeaderBytes is what RTP's payload format adds to each frame that is sent.
const payloadHeaderBytes = 1

// A Visitor takes one frame, which is valid only during the call. An empty frame is a pause.
type Visitor func(frame []byte) error

// A Stream is a coded recording that can be replayed.
type Stream struct {
	// Samples is the length of the audio that was encoded.
	Samples int64
	Options codec.EncoderOptions
	// Replay visits every frame in order, and stops at the first error.
	Replay func(Visitor) error
}

// FrameCount is how many frames carry so many samples through the codec's delay.
func FrameCount(samples int64) int64 {
	return (samples + codec.Delay + codec.FrameSamples - 1) / codec.FrameSamples
}

// Encode codes all that read gives and returns its length in samples. read
// must fill its buffer until the audio ends, where it may return io.EOF.
func Encode(read func([]int16) (int, error), options codec.EncoderOptions, visit Visitor) (int64, error) {
	encoder := codec.NewEncoder(options)
	pcm, buffer := make([]int16, codec.FrameSamples), make([]byte, 0, codec.MaxFrameBytes)
	var samples int64
	for frames := int64(0); ; frames++ {
		n, err := read(pcm)
		if err != nil && !errors.Is(err, io.EOF) {
			return samples, err
		}
		samples += int64(n)
		if frames == FrameCount(samples) {
			return samples, nil
		}
		clear(pcm[n:])
		frame, err := encoder.Encode(buffer, pcm)
		if err != nil {
			return samples, err
		}
		if err := visit(frame); err != nil {
			return samples, err
		}
	}
}

// Decode passes the audio to write, without the codec's delay and at its original length.
func (s Stream) Decode(abwe bool, write func([]int16) error) error {
	decoder := codec.NewDecoder()
	decoder.SetABWE(abwe)
	pcm := make([]int16, codec.FrameSamples)
	position := int64(-codec.Delay)
	return s.Replay(func(frame []byte) error {
		if err := decoder.Decode(pcm, frame); err != nil {
			return err
		}
		end := min(max(s.Samples-position, 0), codec.FrameSamples)
		start := min(max(-position, 0), end)
		position += codec.FrameSamples
		return write(pcm[start:end])
	})
}

// Kbps is the stream's mean payload rate in kbit/s.
func (s Stream) Kbps() (float64, error) {
	var total int64
	err := s.Replay(func(frame []byte) error {
		total += payloadBytes(frame)
		return nil
	})
	return s.kbpsOf(total), err
}

func (s Stream) kbpsOf(bytes int64) float64 {
	return float64(bytes) * 8 / 1000 * codec.SampleRate / float64(max(s.Samples, codec.FrameSamples))
}

func payloadBytes(frame []byte) int64 {
	if len(frame) == 0 {
		return 0
	}
	return int64(payloadHeaderBytes + len(frame))
}
