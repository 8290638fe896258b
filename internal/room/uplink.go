package room

import (
	"errors"
	"time"

	"golang.org/x/time/rate"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/rtpcodec"
)

// ErrTooFast reports a packet beyond the rate that any talker needs.
var ErrTooFast = errors.New("klms: too many packets")

const (
	// A talker sends 50 frames a second. The bursts allow for a network that stalls.
	packetsPerSecond = 150
	framesPerSecond  = 75
	burstSeconds     = 3

	// prerollFrames are sent from before a talker was selected, so that its first syllable is whole.
	prerollFrames = 3
)

// An uplink is the stream that a member sends.
type uplink struct {
	packets, frames *rate.Limiter
	depacketizer    rtpcodec.Depacketizer
	controller      rtpcodec.Controller
	plan            rtpcodec.Plan
}

func newUplink() uplink {
	return uplink{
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
	if report, due := u.depacketizer.Report(now); due {
		u.plan = u.controller.Update(now, report)
	}
	whole := frames[:0]
	for _, f := range frames {
		if codec.Layers(f.Data) > 0 {
			whole = append(whole, f)
		}
	}
	return whole, nil
}

// Receive takes a packet from the member, with its RFC 6464 audio level, and
// returns the plan for the member's uplink. Calls for one member must not overlap.
func (m *Member) Receive(now time.Duration, packet rtpcodec.Packet, level uint8) (rtpcodec.Plan, error) {
	frames, err := m.uplink.receive(now, packet)
	if len(frames) > 0 {
		m.talk(now, frames, level)
	}
	return m.uplink.plan, err
}

func (m *Member) talk(now time.Duration, frames []rtpcodec.Frame, level uint8) {
	r := m.room
	r.lock(now)
	defer r.mu.Unlock()
	if m.left {
		return
	}
	m.requestedKbps = m.uplink.depacketizer.RequestedKbps()
	m.applyCaps()
	m.packetizer.Request(m.uplink.plan.PayloadKbps())

	newest := frames[0]
	for _, f := range frames {
		if f.Number > newest.Number {
			newest = f
		}
	}
	m.voice.update(r.now, level, codec.IsSilence(newest.Data))
	if r.contend(m) || m.forwarded || m.echo || m.pinnedBy > 0 {
		r.forward(m, frames)
	}
	for _, f := range frames {
		m.history.add(f)
	}
}

// A history holds a talker's last frames.
type history [prerollFrames + 1]struct {
	number int64
	size   int
	data   [codec.MaxFrameBytes]byte
}

func (h *history) add(f rtpcodec.Frame) {
	slot := &h[uint64(f.Number)%uint64(len(h))]
	slot.number, slot.size = f.Number, copy(slot.data[:], f.Data)
}

// replay adds the frames of speech that came just before next.
func (h *history) replay(now time.Duration, p *rtpcodec.Packetizer, talker uint16, next int64) {
	for number := next - prerollFrames; number < next; number++ {
		slot := &h[uint64(number)%uint64(len(h))]
		if frame := slot.data[:slot.size]; slot.number == number && len(frame) > 0 && !codec.IsSilence(frame) {
			p.Add(now, talker, number, frame)
		}
	}
}
