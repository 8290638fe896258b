// Package bridge fits the send and receive pipelines to a browser, whose audio
// is floating point at the sound card's rate. It builds for every platform, so
// that tests can hold the shipped WebAssembly against native code.
package bridge

import (
	"errors"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/pipeline"
	"github.com/klms-voice/klms/internal/resample"
)

// A transform cannot add packets, so it could not send the rest of a longer frame.
var errLongFrame = errors.New("a carrier frame is longer than 20 ms")

// A Sender turns the audio of each carrier frame into the payload that replaces it.
type Sender struct {
	*pipeline.Sender
	resampler *resample.Resampler
	resampled []float32
	pending   []int16
}

// NewSender returns a Sender of audio at sampleRate, with DTX on.
func NewSender(sampleRate int) (*Sender, error) {
	resampler, err := resample.New(sampleRate, codec.SampleRate)
	if err != nil {
		return nil, err
	}
	return &Sender{Sender: pipeline.NewSender(codec.EncoderOptions{DTX: true}), resampler: resampler}, nil
}

// SetBackward turns the codec's backward mode on or off.
func (s *Sender) SetBackward(on bool) {
	s.SetOptions(codec.EncoderOptions{DTX: true, Backward: on})
}

// Encode takes at most 20 ms of audio. The payload is empty when no packet is
// due, and valid until the next call.
func (s *Sender) Encode(samples []float32) ([]byte, error) {
	s.resampled = s.resampler.Process(s.resampled[:0], samples)
	if len(s.resampled) > codec.FrameSamples {
		return nil, errLongFrame
	}
	s.pending = resample.AppendPCM(s.pending, s.resampled)
	if len(s.pending) < codec.FrameSamples {
		return nil, nil
	}
	payload, err := s.Sender.Encode(s.pending[:codec.FrameSamples])
	s.pending = append(s.pending[:0], s.pending[codec.FrameSamples:]...)
	return payload, err
}
