// Package codec is the KLMS speech codec: 16 kHz mono audio in 20 ms frames,
// coded once in layers that can be cut without decoding.
//
// An [Encoder] turns PCM into frames, [Truncate] or a [Cutter] drops layers
// from them, and a [Decoder] plays whatever is left. None of them allocates
// per frame, and none is safe for concurrent use.
package codec

import (
	"errors"
	"time"
)

const (
	// SampleRate is the rate of all PCM going in and out, in Hz.
	SampleRate = 16000
	// FrameSamples is the number of samples in one frame.
	FrameSamples = 320
	// FrameDuration is the length of one frame.
	FrameDuration = 20 * time.Millisecond
	// Delay is how many samples the decoder's output lags the encoder's input.
	Delay = 102
	// MaxFrameBytes is the size that no frame exceeds.
	MaxFrameBytes = 255
	// MaxCoreBytes is the size that no frame exceeds once cut to its core.
	MaxCoreBytes = 64
	// Version is the version of the bitstream.
	Version = 1
)

var (
	// ErrDamaged reports bytes that no encoder could have written.
	ErrDamaged = errors.New("klms: damaged frame")
	// ErrFrameSize reports a PCM buffer of the wrong length.
	ErrFrameSize = errors.New("klms: a frame of PCM must have 320 samples")
)
