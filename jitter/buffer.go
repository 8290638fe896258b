// Package jitter is an adaptive playout buffer for one talker.
//
// Frames go in as they arrive, in any order, and audio comes out without gaps.
// The delay follows a high quantile of the link's jitter, plus the time that
// parity needs. It changes in pauses where it can, and by whole pitch periods
// where it must, which also absorbs the drift between two clocks.
//
// Time is always a parameter: a time.Duration on any one monotonic clock.
package jitter

import (
	"time"

	"github.com/klms-voice/klms/codec"
)

const (
	// DefaultMinDelay rides out one frame's worth of reordering or scheduling.
	DefaultMinDelay = 20 * time.Millisecond

	maxDelay = time.Second
	capacity = 64 // frames; more than maxDelay
	// margin covers the error of the clocks.
	margin = 2 * time.Millisecond
	// protectionMemory is how long room is kept for parity after the last came.
	protectionMemory = 3 * time.Second
	// idleFrames without any frame, three silence descriptors' worth, end the comfort noise.
	idleFrames = 64
)

// A Decoder turns frames into audio. *codec.Decoder is one.
type Decoder interface {
	Decode(pcm []int16, frame []byte) error
	// ConcealBefore is given the frame after the missing one, or nothing.
	ConcealBefore(pcm []int16, next []byte) error
}

// A Frame is one frame on its arrival.
type Frame struct {
	Number     int64         // its place in the stream; pauses count
	Data       []byte        // empty for a pause
	Recovered  bool          // rebuilt from parity, so its lateness says nothing of the link
	Protection time.Duration // how long a lost frame is worth waiting for
}

// Options configure a Buffer. The zero value suits a conversation.
type Options struct {
	// MinDelay is the least time that a prompt frame waits; 0 means DefaultMinDelay.
	MinDelay time.Duration
	// OnPlay, if set, is told when each frame of speech starts to play.
	OnPlay func(number int64, at time.Duration)
}

// Stats counts frames since the start. Pauses are not counted.
type Stats struct {
	Expected  int64 // sent, to judge by their numbers
	Delivered int64 // received or recovered, in time or not
	Played    int64
	Recovered int64 // of those played
	Concealed int64 // made up in place of speech; counted when the speech goes on
}

// A Buffer plays one talker. It is not safe for concurrent use.
type Buffer struct {
	decoder Decoder
	options Options
	delays  estimator
	audio   stretcher
	stats   Stats

	slots       [capacity]slot
	started     bool
	newest      int64
	newestPause bool
	protection  time.Duration
	protectedAt time.Duration
	resumedAt   time.Duration // after the last pause

	playout
}

type slot struct {
	number    int64
	valid     bool
	recovered bool
	size      uint8
	data      [codec.MaxFrameBytes]byte
}

func (s *slot) bytes() []byte {
	if s == nil {
		return nil
	}
	return s.data[:s.size]
}

// New returns an empty Buffer that plays through decoder.
func New(decoder Decoder, options Options) *Buffer {
	if options.MinDelay == 0 {
		options.MinDelay = DefaultMinDelay
	}
	return &Buffer{decoder: decoder, options: options, playout: playout{paused: true, unfed: idleFrames}}
}

// Push stores a copy of a frame.
func (b *Buffer) Push(now time.Duration, frame Frame) {
	if !b.started || b.Idle() && frame.Number <= b.newest-capacity {
		b.begin(frame.Number)
	}
	pause := isPause(frame.Data)
	held := b.frame(frame.Number)
	if frame.Number <= b.newest-capacity || held != nil && len(frame.Data) <= int(held.size) {
		return
	}
	if held == nil || held.size == 0 {
		b.count(frame.Number, pause)
	}
	if frame.Protection > 0 {
		b.protection, b.protectedAt = frame.Protection, now
	}
	b.measure(now, frame)
	s := &b.slots[frame.Number&(capacity-1)]
	s.number, s.valid, s.recovered, s.size = frame.Number, true, frame.Recovered, uint8(copy(s.data[:], frame.Data))

	// If playout ran on past the end of the stream, the link was slow and not
	// lossy, so go back. In a pause, going back costs nothing.
	if frame.Number < b.next && frame.Number > b.played && (b.paused || frame.Number > b.newest && !frame.Recovered) {
		b.next = frame.Number
	}
	if frame.Number >= b.newest {
		b.newest, b.newestPause = frame.Number, pause
		b.next = max(b.next, b.newest-capacity+1)
	}
}

// measure notes a frame's delay, unless it may be late for reasons other than the
// link: a recovered frame, the mark of a pause, or the frames that a talker starts
// with, which can be from before the server chose to forward it.
func (b *Buffer) measure(now time.Duration, frame Frame) {
	if b.newestPause && !isPause(frame.Data) {
		b.resumedAt = now
	}
	transit := now - position(frame.Number)
	doubtful := frame.Recovered || len(frame.Data) == 0 || now == b.resumedAt
	if !doubtful || b.delays.stale(now) || transit < b.delays.extremes().least && len(frame.Data) > 0 {
		b.delays.add(now, transit)
	}
}

func (b *Buffer) begin(number int64) {
	b.started, b.slots, b.delays = true, [capacity]slot{}, estimator{}
	b.newest, b.newestPause = number, true
	b.next, b.played = number, number-capacity
}

func (b *Buffer) count(number int64, pause bool) {
	if pause {
		return
	}
	b.stats.Delivered++
	if number > b.newest && !b.newestPause {
		b.stats.Expected += number - b.newest
	} else if number >= b.newest {
		b.stats.Expected++
	}
	b.stats.Expected = max(b.stats.Expected, b.stats.Delivered)
}

// frame returns nil for a frame that has not come.
func (b *Buffer) frame(number int64) *slot {
	if s := &b.slots[number&(capacity-1)]; s.valid && s.number == number {
		return s
	}
	return nil
}

// Read fills pcm with the audio that starts to play now. Shorter reads allow a
// shorter delay, because every frame that a read touches must have come by its start.
func (b *Buffer) Read(now time.Duration, pcm []int16) {
	for done := 0; done < len(pcm); done += b.audio.read(pcm[done:]) {
		if b.audio.empty() {
			b.produce(now+duration(done), duration(len(pcm)))
		}
	}
}

// Idle reports whether the talker is gone for now, so that Read gives silence.
func (b *Buffer) Idle() bool { return b.unfed >= idleFrames && (!b.started || b.next > b.newest) }

// Speaking reports whether speech is playing, as opposed to a pause.
func (b *Buffer) Speaking() bool { return !b.paused }

// Playing returns the frame being played, or nothing if the audio is made up. It is
// valid until the next Push.
func (b *Buffer) Playing() []byte {
	if b.unfed > 0 {
		return nil
	}
	return b.frame(b.played).bytes()
}

// Delay is how long a prompt frame now waits to be played.
func (b *Buffer) Delay() time.Duration { return b.delay }

// Stats returns the counts since the start.
func (b *Buffer) Stats() Stats { return b.stats }

func isPause(frame []byte) bool { return len(frame) == 0 || codec.IsSilence(frame) }

func position(number int64) time.Duration { return time.Duration(number) * codec.FrameDuration }

func duration(samples int) time.Duration {
	return time.Duration(samples) * (time.Second / codec.SampleRate)
}

func samples(d time.Duration) int { return int(d / (time.Second / codec.SampleRate)) }
