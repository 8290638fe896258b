package rtpcodec

import (
	"slices"
	"time"

	"github.com/klms-voice/klms/codec"
)

const (
	// MaxTalkers is how many talkers one stream can carry at a time.
	MaxTalkers = 16
	// maxSlip is how many frames a sender's own count may stray from its RTP
	// clock before its capture is taken to have stalled.
	maxSlip = 12
)

// A Frame is one frame of one talker, as received.
type Frame struct {
	// Talker is 0 for the stream's own sender.
	Talker uint16
	// Number counts the talker's frames, pauses included. It does not wrap, and
	// keeps in step with time when the sender restarts.
	Number int64
	// Data is empty if the talker has paused or is no longer forwarded.
	Data []byte
	// Recovered says that the frame was lost, and rebuilt from parity.
	Recovered bool
	// Protection is how long after a frame its parity may still follow.
	Protection time.Duration
}

// A Depacketizer turns one RTP stream back into frames, and measures its link.
// The zero value is ready for use.
type Depacketizer struct {
	// SenderOnly refuses payloads that hold any talker but the stream's own sender.
	// A server sets it on what its clients send.
	SenderOnly bool
	meter      meter
	payload    payload
	sources    []*source
	solver     *solver // made at the first loss
	frames     []Frame
}

// A source is the state of one talker in the stream.
type source struct {
	talker    uint16
	number    int64 // the newest frame
	offset    uint8 // from the number on the wire to ours
	sequence  uint16
	timestamp uint32
	arrival   time.Duration
	restarted bool
	repairer  repairer
}

// Push takes a packet on its arrival, in any order, and returns the frames that
// it brought or helped to recover. They are valid until the next call.
func (d *Depacketizer) Push(now time.Duration, packet Packet) ([]Frame, error) {
	if len(packet.Payload) > 0 {
		if err := d.payload.parse(packet.Payload); err != nil {
			return nil, err
		}
		if d.SenderOnly && slices.ContainsFunc(d.payload.blocks, func(b block) bool { return b.talker != 0 }) {
			return nil, ErrMalformed
		}
	}
	fresh, restarted := d.meter.add(now, packet)
	if restarted {
		for _, s := range d.sources {
			s.restarted = true
		}
	}
	if !fresh || len(packet.Payload) == 0 {
		return nil, nil
	}
	d.frames = d.frames[:0]
	var repairable *source
	for i := range d.payload.blocks {
		b := &d.payload.blocks[i]
		s := d.source(now, packet, b)
		if repairable != nil && repairable != s {
			d.repair(repairable)
			repairable = nil
		}
		if d.addBlock(now, packet, s, b) {
			repairable = s
		}
	}
	if repairable != nil {
		d.repair(repairable)
	}
	return d.frames, nil
}

// addBlock reports whether the block's parity may recover a frame.
func (d *Depacketizer) addBlock(now time.Duration, packet Packet, s *source, b *block) (repairable bool) {
	first := s.unwrap(now, packet.Timestamp, b, d.payload.plain)
	if s.talker == 0 && packet.Sequence == s.sequence+1 && first > s.number+1 {
		// No packet is missing, so the frames in between were never sent.
		d.frames = append(d.frames, Frame{Number: first - 1})
	}
	if last := first + int64(b.count) - 1; last >= s.number {
		s.number, s.sequence, s.timestamp, s.arrival = last, packet.Sequence, packet.Timestamp, now
	}
	var protection time.Duration
	if len(b.parity) > 0 {
		protection = time.Duration(b.parity.window()) * codec.FrameDuration
		repairable = s.repairer.addParity(first, b.parity)
	}
	for i, data := range b.frames[:b.count] {
		number := first + int64(i)
		s.repairer.addFrame(number, data)
		d.frames = append(d.frames, Frame{Talker: s.talker, Number: number, Data: data, Protection: protection})
	}
	return repairable
}

func (d *Depacketizer) repair(s *source) {
	if d.solver == nil {
		d.solver = new(solver)
	}
	d.frames = d.solver.repair(&s.repairer, d.frames, s.talker)
}

// source finds a block's talker, or puts it in place of the one longest silent.
func (d *Depacketizer) source(now time.Duration, packet Packet, b *block) *source {
	var s *source
	for _, known := range d.sources {
		if known.talker == b.talker {
			return known
		}
		if s == nil || known.arrival < s.arrival {
			s = known
		}
	}
	if len(d.sources) < MaxTalkers {
		s = new(source)
		d.sources = append(d.sources, s)
	}
	*s = source{
		talker: b.talker, number: int64(b.number) + int64(b.count) - 1,
		sequence: packet.Sequence, timestamp: packet.Timestamp, arrival: now,
	}
	return s
}

// unwrap returns the full number of a block's first frame. The RTP clock says
// roughly what it must be, and the eight bits on the wire say exactly.
func (s *source) unwrap(now time.Duration, timestamp uint32, b *block, plain bool) int64 {
	passed := elapsed(s.timestamp, timestamp)
	if s.restarted {
		passed = max(now-s.arrival, time.Duration(b.count)*codec.FrameDuration)
	}
	expected := s.number + int64(passed.Round(codec.FrameDuration)/codec.FrameDuration) - int64(b.count-1)
	slip := int8(b.number + s.offset - uint8(expected))
	if plain || s.restarted || s.talker == 0 && (slip > maxSlip || slip < -maxSlip) {
		s.offset, s.restarted, slip = uint8(expected)-b.number, false, 0
	}
	return expected + int64(slip)
}

// RequestedKbps is the mean payload rate that the sender asks to be sent in
// return, or 0 for no limit.
func (d *Depacketizer) RequestedKbps() float64 { return requestKbps[d.payload.request] }

// Report returns news of the link when some is due: once a second while it is
// clean, and at once on trouble.
func (d *Depacketizer) Report(now time.Duration) (Report, bool) { return d.meter.report(now) }

// Stats returns the counts since the start.
func (d *Depacketizer) Stats() LinkStats { return d.meter.total }
