package room

import (
	"errors"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/rtpcodec"
)

// ErrTooFast reports a packet beyond the rate that any talker needs.
var ErrTooFast = errors.New("klms: too many packets")

// A talker sends 50 frames a second. The bursts allow for a network that stalls.
const (
	packetsPerSecond = 150
	framesPerSecond  = 75
	burstSeconds     = 3
)

// An uplink is the stream that a member sends.
type uplink struct {
	packets, frames *rate.Limiter
	depacketizer    rtpcodec.Depacketizer
	controller      rtpcodec.Controller
	plan            rtpcodec.Plan
}

func newUplink() *uplink {
	return &uplink{
		packets:      rate.NewLimiter(packetsPerSecond, burstSeconds*packetsPerSecond),
		frames:       rate.NewLimiter(framesPerSecond, burstSeconds*framesPerSecond),
		depacketizer: rtpcodec.Depacketizer{SenderOnly: true},
	}
}

// receive returns the frames in a packet that are worth forwarding.
func (u *uplink) receive(now time.Duration, packet rtpcodec.Packet) ([]rtpcodec.Frame, error) {
	clock := time.Unix(0, int64(now))
	if !u.packets.AllowN(clock, 1) {
		return nil, ErrTooFast
	}
	frames, err := u.depacketizer.Push(now, packet)
	if err != nil {
		return nil, err
	}
	if !u.frames.AllowN(clock, len(frames)) {
		return nil, ErrTooFast
	}
	return wholeFrames(frames), nil
}

func wholeFrames(frames []rtpcodec.Frame) []rtpcodec.Frame {
	return slices.DeleteFunc(frames, func(f rtpcodec.Frame) bool { return codec.Layers(f.Data) == 0 })
}

// Receive takes a packet from a local member, with its RFC 6464 audio level, and
// returns the plan for the member's uplink. Calls for one member must not overlap.
func (m *Member) Receive(now time.Duration, packet rtpcodec.Packet, level uint8) (rtpcodec.Plan, error) {
	r, u := m.room, m.uplink
	frames, err := u.receive(now, packet)
	if err != nil {
		return u.plan, err
	}
	for _, f := range frames {
		if f.Recovered {
			r.options.Counters.FramesRecovered.Add(1)
		}
	}
	r.lock(now)
	defer r.mu.Unlock()
	if report, due := u.depacketizer.Report(now); due {
		u.plan = u.controller.Update(now, report)
		m.links.Up.update(report, u.plan, &r.options.Counters.Up)
	}
	m.requestedKbps = u.depacketizer.RequestedKbps()
	r.regroup(m)
	if len(frames) > 0 {
		r.talk(m, frames, level)
	}
	return u.plan, nil
}
