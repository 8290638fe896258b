package pipeline

import (
	"slices"
	"time"

	"github.com/klms-voice/klms/internal/link"
	"github.com/klms-voice/klms/jitter"
	"github.com/klms-voice/klms/rtpcodec"
)

// ReceiverOptions configure a Receiver. The zero value suits a conversation.
type ReceiverOptions struct {
	// MinDelay is the least time that a frame is buffered; 0 means jitter.DefaultMinDelay.
	MinDelay time.Duration
	// NoDecode does everything but decode, and so plays silence.
	NoDecode bool
	// OnPlay, if set, is told when each frame of speech starts to play. The low
	// eight bits of number are those that the talker's Sender gave the frame.
	OnPlay func(talker uint16, number int64, at time.Duration)
}

// ReceiverStats describes a Receiver. The counts are since the start, over all
// talkers, and leave out pauses.
type ReceiverStats struct {
	rtpcodec.LinkStats
	Expected  int64         // frames sent, to judge by their numbers
	Delivered int64         // frames received or recovered, in time or not
	Frames    int64         // frames played or concealed
	Recovered int64         // of those, rebuilt from parity
	Concealed int64         // of those, made up
	Delay     time.Duration // the longest playout buffer among those speaking, or last heard
}

func (s *ReceiverStats) add(frames jitter.Stats) {
	s.Expected += frames.Expected
	s.Delivered += frames.Delivered
	s.Frames += frames.Played + frames.Concealed
	s.Recovered += frames.Recovered
	s.Concealed += frames.Concealed
}

// A Receiver turns one RTP stream, with any number of talkers, into audio. Give
// all of its methods the time on the same monotonic clock.
type Receiver struct {
	options      ReceiverOptions
	noABWE       bool
	impairment   *link.Link
	depacketizer rtpcodec.Depacketizer
	talkers      []*Talker // kept when idle, since a decoder learns its talker
	active       []*Talker
	departed     ReceiverStats
	mixer        Mixer
	feedback     []byte
}

// NewReceiver returns a Receiver with ABWE on.
func NewReceiver(options ReceiverOptions) *Receiver { return &Receiver{options: options} }

// SetABWE turns estimation of a missing high band on or off.
func (r *Receiver) SetABWE(on bool) {
	r.noABWE = !on
	for _, t := range r.talkers {
		t.setABWE(on)
	}
}

// Impair puts a simulated link in front of the Receiver, or changes it.
func (r *Receiver) Impair(config link.Config) {
	if r.impairment != nil {
		r.impairment.Set(config)
	} else if config != (link.Config{}) {
		r.impairment = link.New(config)
	}
}

// Push takes a packet on its arrival, and keeps nothing that points into it.
func (r *Receiver) Push(now time.Duration, packet rtpcodec.Packet) error {
	if r.impairment == nil {
		return r.receive(now, packet)
	}
	r.impairment.Send(now, packet)
	return r.deliver(now)
}

// deliver receives what has come through the simulated link.
func (r *Receiver) deliver(now time.Duration) error {
	if r.impairment == nil {
		return nil
	}
	for arrival, packet := range r.impairment.Arrivals(now) {
		if err := r.receive(arrival, packet); err != nil {
			return err
		}
	}
	return nil
}

func (r *Receiver) receive(now time.Duration, packet rtpcodec.Packet) error {
	frames, err := r.depacketizer.Push(now, packet)
	for _, f := range frames {
		t := r.talker(f.Talker)
		t.heardAt = now
		t.buffer.Push(now, jitter.Frame{Number: f.Number, Data: f.Data, Recovered: f.Recovered, Protection: f.Protection})
	}
	return err
}

// talker finds a talker, or puts it in place of the one longest silent.
func (r *Receiver) talker(id uint16) *Talker {
	oldest := 0
	for i, t := range r.talkers {
		if t.id == id {
			return t
		}
		if t.heardAt < r.talkers[oldest].heardAt {
			oldest = i
		}
	}
	if len(r.talkers) == rtpcodec.MaxTalkers {
		r.departed.add(r.talkers[oldest].buffer.Stats())
		r.talkers = slices.Delete(r.talkers, oldest, oldest+1)
	}
	t := newTalker(id, r.options)
	t.setABWE(!r.noABWE)
	r.talkers = append(r.talkers, t)
	return t
}

// Read fills pcm with the mix that starts to play now. Short reads keep the delay low.
func (r *Receiver) Read(now time.Duration, pcm []int16) {
	for _, t := range r.Prepare(now) {
		t.Render(now, len(pcm))
	}
	r.Mix(pcm)
}

// Prepare is the first step of Read, for a caller that decodes in parallel. It
// returns the talkers to render before Mix.
func (r *Receiver) Prepare(now time.Duration) []*Talker {
	_ = r.deliver(now) // a bad payload is as good as lost, and there is nobody to tell
	r.active = r.active[:0]
	for _, t := range r.talkers {
		if !t.buffer.Idle() {
			r.active = append(r.active, t)
		}
	}
	return r.active
}

// Mix is the last step of Read.
func (r *Receiver) Mix(pcm []int16) { r.mixer.Mix(pcm, r.active) }

// Talkers returns those in the last mix. The slice is valid until the next Read.
func (r *Receiver) Talkers() []*Talker { return r.active }

// Feedback returns a binary message for the server when one is due, and otherwise
// nothing. Call it after each Read. The message is valid until the next call.
func (r *Receiver) Feedback(now time.Duration) []byte {
	report, due := r.depacketizer.Report(now)
	if !due {
		return nil
	}
	r.feedback = report.Append(r.feedback[:0])
	return r.feedback
}

// Stats describes the Receiver now.
func (r *Receiver) Stats() ReceiverStats {
	stats := r.departed
	stats.LinkStats = r.depacketizer.Stats()
	var latest *Talker
	for _, t := range r.talkers {
		stats.add(t.buffer.Stats())
		if t.buffer.Speaking() {
			stats.Delay = max(stats.Delay, t.buffer.Delay())
		}
		if latest == nil || t.heardAt > latest.heardAt {
			latest = t
		}
	}
	if stats.Delay == 0 && latest != nil {
		stats.Delay = latest.buffer.Delay()
	}
	return stats
}
