// Package sound connects a call to a microphone and a speaker, each at its own
// sample rate. The devices need the build tag portaudio.
//
// A device's callback only copies to or from a ring. Resampling and coding are
// done by a goroutine on the ring's other side.
package sound

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/resample"
)

const (
	// step is how often the rings are served, and how much the speaker asks for at a time.
	step = 5 * time.Millisecond
	// The speaker's ring is kept firstReserve full, and a step fuller after each underrun.
	firstReserve = 30 * time.Millisecond
	maxReserve   = 200 * time.Millisecond
	// deadSteps without a callback, 3 s, mean that the device has gone.
	deadSteps = 600
)

// A Kind is Microphone or Speaker.
type Kind string

// The kinds of Device.
const (
	Microphone Kind = "microphone"
	Speaker    Kind = "speaker"
)

// A Device is something that can be opened.
type Device struct {
	Number  int
	Name    string
	Rate    int // Hz
	Default bool
}

// pick finds a device by its number, its name or a part of it. "" is the default.
func pick(devices []Device, kind Kind, wanted string) (Device, error) {
	var matches []Device
	for _, d := range devices {
		if wanted == "" && d.Default || wanted == strconv.Itoa(d.Number) || wanted == d.Name {
			return d, nil
		}
		if strings.Contains(strings.ToLower(d.Name), strings.ToLower(wanted)) {
			matches = append(matches, d)
		}
	}
	switch {
	case len(devices) == 0:
		return Device{}, fmt.Errorf("this machine has no %s: connect one, or name a file with --play or --record", kind)
	case len(matches) != 1:
		return Device{}, fmt.Errorf("%d %ss match %q: choose one from klms call --list-devices", len(matches), kind, wanted)
	}
	return matches[0], nil
}

// A Stream is an open device. It must be closed.
type Stream struct {
	Device
	io.Closer
	kind      Kind
	resampler *resample.Resampler
	ring      ring
	callbacks atomic.Int64
	dropouts  atomic.Int64
	serving   atomic.Bool

	reserve           time.Duration
	seenDropouts      int64
	floats, resampled []float32
	pcm               []int16
}

func newStream(device Device, kind Kind) (*Stream, error) {
	from, to := codec.SampleRate, device.Rate
	if kind == Microphone {
		from, to = to, from
	}
	resampler, err := resample.New(from, to)
	if err != nil {
		return nil, err
	}
	return &Stream{Device: device, kind: kind, resampler: resampler, ring: ring{samples: make([]float32, device.Rate/2)}, reserve: firstReserve}, nil
}

// callback runs on the device's thread, and so neither blocks nor allocates.
func (s *Stream) callback(samples []float32) {
	s.callbacks.Add(1)
	serving, moved := s.serving.Load(), 0
	if s.kind == Speaker {
		moved = s.ring.read(samples)
		clear(samples[moved:])
	} else if serving {
		moved = s.ring.write(samples)
	}
	if serving && moved < len(samples) {
		s.dropouts.Add(1)
	}
}

// Dropouts counts the times that the speaker ran dry, or that the microphone's audio found no room.
func (s *Stream) Dropouts() int64 { return s.dropouts.Load() }

// Run hands a microphone's audio to call, or has call fill a speaker's, as 16 kHz
// mono. It returns when ctx ends, call fails or the device stops.
func (s *Stream) Run(ctx context.Context, call func(pcm []int16) error) error {
	serve := s.fill
	if s.kind == Microphone {
		serve = s.drain
	}
	defer s.serving.Store(false)
	ticker := time.NewTicker(step)
	defer ticker.Stop()
	for idle := 0; idle < deadSteps; idle++ {
		if err := serve(call); err != nil {
			return err
		}
		s.serving.Store(true)
		if s.callbacks.Swap(0) > 0 {
			idle = 0
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return fmt.Errorf("the %s %q has stopped: was it unplugged?", s.kind, s.Name)
}

func (s *Stream) drain(capture func(pcm []int16) error) error {
	s.floats = append(s.floats[:0], make([]float32, s.ring.length())...)
	s.ring.read(s.floats)
	s.resampled = s.resampler.Process(s.resampled[:0], s.floats)
	if s.pcm = resample.AppendPCM(s.pcm[:0], s.resampled); len(s.pcm) == 0 {
		return nil
	}
	return capture(s.pcm)
}

func (s *Stream) fill(render func(pcm []int16) error) error {
	if dropouts := s.Dropouts(); dropouts > s.seenDropouts {
		s.reserve = min(s.reserve+time.Duration(dropouts-s.seenDropouts)*step, maxReserve)
		s.seenDropouts = dropouts
	}
	s.pcm = append(s.pcm[:0], make([]int16, step*codec.SampleRate/time.Second)...)
	for float64(s.ring.length()) < s.reserve.Seconds()*float64(s.Rate) {
		if err := render(s.pcm); err != nil {
			return err
		}
		s.floats = resample.AppendFloat(s.floats[:0], s.pcm)
		s.resampled = s.resampler.Process(s.resampled[:0], s.floats)
		s.ring.write(s.resampled)
	}
	return nil
}
