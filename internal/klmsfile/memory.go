package klmsfile

import (
	"bytes"

	"github.com/klms-voice/klms/codec"
)

// FromFrames returns a Stream of frames that are in memory.
func FromFrames(frames [][]byte, samples int64) Stream {
	return Stream{Samples: samples, Replay: func(visit Visitor) error {
		for _, frame := range frames {
			if err := visit(frame); err != nil {
				return err
			}
		}
		return nil
	}}
}

// Frames returns a copy of every frame.
func (s Stream) Frames() ([][]byte, error) {
	var frames [][]byte
	err := s.Replay(collect(&frames))
	return frames, err
}

func collect(frames *[][]byte) Visitor {
	return func(frame []byte) error {
		*frames = append(*frames, bytes.Clone(frame))
		return nil
	}
}

// EncodePCM is Encode for a recording that is in memory.
func EncodePCM(pcm []int16, options codec.EncoderOptions) (Stream, error) {
	var frames [][]byte
	samples, err := Encode(func(frame []int16) (int, error) {
		n := copy(frame, pcm)
		pcm = pcm[n:]
		return n, nil
	}, options, collect(&frames))
	s := FromFrames(frames, samples)
	s.Options = options
	return s, err
}

// DecodePCM is Decode into memory.
func (s Stream) DecodePCM(abwe bool) ([]int16, error) {
	var all []int16
	err := s.Decode(abwe, func(pcm []int16) error {
		all = append(all, pcm...)
		return nil
	})
	return all, err
}
