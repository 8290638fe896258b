package rtpcodec

import (
	"slices"
	"time"

	"github.com/klms-voice/klms/codec"
)

// maxKbps is far above what any stream needs.
const maxKbps = 100_000

// A Packetizer makes the payloads of one stream: it cuts each talker's frames to
// the link's plan and the listener's cap, packs them together, and adds parity.
//
// The talker who has been speaking longest leads. A packet leaves as soon as
// that talker's frames are in, and the others' ride along.
type Packetizer struct {
	wanted  Plan
	plan    Plan // with the parity that the budget allows
	budget  budget
	tracks  []*track // in the order in which they began to speak
	waiting bool
	dueAt   time.Duration
	payload payload
}

// NewPacketizer returns a Packetizer for a perfect link with no cap.
func NewPacketizer() *Packetizer { return &Packetizer{budget: budget{framesPerPacket: 1}} }

// Clone returns a Packetizer that goes on from the same state, for a listener who
// has shared this one's payloads so far.
func (p *Packetizer) Clone() *Packetizer {
	clone := *p
	clone.payload.blocks, clone.tracks = nil, nil
	for _, t := range p.tracks {
		clone.tracks = append(clone.tracks, new(*t))
	}
	return &clone
}

// SetPlan changes the plan from the next frame on.
func (p *Packetizer) SetPlan(plan Plan) {
	plan.ExtraFrames = min(max(plan.ExtraFrames, 0), maxExtraFrames)
	plan.Window = min(plan.Window, maxWindow)
	plan.Parity = within(plan.Parity, maxParity)
	p.wanted = plan
	p.budget.link.kbps, p.budget.framesPerPacket = within(plan.LinkKbps, maxKbps), 1+plan.ExtraFrames
}

// within brings a caller's number into range. What is not a number becomes 0.
func within(x, most float64) float64 {
	if x > 0 {
		return min(x, most)
	}
	return 0
}

// SetCap limits the mean payload rate, parity included; 0 lifts the limit. Cores
// are sent even if they exceed it.
func (p *Packetizer) SetCap(kbps float64) { p.budget.cap.kbps = within(kbps, maxKbps) }

// Request asks the other end, in each payload's header, to keep its own payload
// within kbps; 0 asks for no limit.
func (p *Packetizer) Request(kbps float64) { p.payload.request = requestCode(kbps) }

// Capacity is how many talkers the link has room for.
func (p *Packetizer) Capacity() int { return p.budget.talkers() }

// Carries reports whether a talker was added, and has not been ended since.
func (p *Packetizer) Carries(talker uint16) bool {
	i := p.index(talker)
	return i >= 0 && !p.tracks[i].ended
}

// Add queues a copy of a talker's frame, cut to its share of the budget, and returns
// that cut. Talker 0 is the stream's own sender. Frames may come out of order; of
// one that came before, or is too old, nothing is queued.
func (p *Packetizer) Add(now time.Duration, talker uint16, number int64, frame []byte) []byte {
	t := p.track(now, talker, number)
	if !t.accepts(number) {
		return nil
	}
	var leader *track
	talkers := 0
	for _, other := range p.tracks {
		if other == t || other.talking(now) {
			if talkers++; leader == nil {
				leader = other
			}
		}
	}
	frame, layers := p.cut(now, t, number, frame, talkers)
	t.add(now, number, frame, protectedSymbols(frame, layers))
	p.startWaiting(now)
	if t == leader && (t.waiting >= p.budget.framesPerPacket || t.paused) || t.waiting >= maxBlockFrames {
		p.dueAt = now
	}
	return frame
}

// cut fits a frame to the budget, and says how many of its layers to protect.
func (p *Packetizer) cut(now time.Duration, t *track, number int64, frame []byte, talkers int) (cut []byte, layers int) {
	if p.budget.limited() {
		p.budget.fill(now)
		p.budget.pack(p.wanted.ExtraFrames, talkers)
	}
	p.plan, layers = p.budget.protection(p.wanted, talkers)
	if !p.budget.limited() {
		return frame, layers
	}
	owed := maxBlockHeader/float64(p.budget.framesPerPacket) + t.rowsDue(p.plan, number, 1)*symbolBytes
	return p.budget.cut(&t.cutter, frame, talkers, protectedSymbols(frame, layers), p.plan.Parity, owed), layers
}

// End tells the receiver that no more of a talker's frames are due, so that it
// does not take their absence for loss.
func (p *Packetizer) End(now time.Duration, talker uint16) {
	if p.Carries(talker) {
		t := p.tracks[p.index(talker)]
		t.add(now, t.newest+1, nil, 0)
		p.startWaiting(now)
	}
}

func (p *Packetizer) startWaiting(now time.Duration) {
	if !p.waiting {
		p.waiting, p.dueAt = true, now+time.Duration(p.budget.framesPerPacket)*codec.FrameDuration
	}
}

// Due returns the time at which Next will have a payload, if any frame is waiting.
func (p *Packetizer) Due() (at time.Duration, waiting bool) { return p.dueAt, p.waiting }

// Next appends a payload to dst if one is due. Call it until it appends nothing.
func (p *Packetizer) Next(now time.Duration, dst []byte) []byte {
	if !p.waiting || now < p.dueAt {
		return dst
	}
	p.waiting, p.payload.blocks = false, p.payload.blocks[:0]
	room := MaxPayloadBytes - 1
	for _, t := range p.tracks {
		room = p.takeBlocks(t, room)
		p.waiting = p.waiting || t.waiting > 0
	}
	start := len(dst)
	dst = p.payload.appendTo(dst)
	overhead, parity, frames := len(dst)-start, 0, 0
	for i := range p.payload.blocks {
		b := &p.payload.blocks[i]
		frames += b.count
		if len(b.parity) > 0 {
			parity += b.parity.rows() * symbolBytes
		}
		for _, frame := range b.frames[:b.count] {
			overhead -= len(frame)
		}
	}
	p.budget.spendOverhead(overhead-parity, parity, frames)
	return dst
}

// Protected reports whether the last payload held parity.
func (p *Packetizer) Protected() bool {
	return slices.ContainsFunc(p.payload.blocks, func(b block) bool { return len(b.parity) > 0 })
}

// takeBlocks moves a track's waiting frames into the payload, and returns the room left.
func (p *Packetizer) takeBlocks(t *track, room int) int {
	for t.waiting > 0 && len(p.payload.blocks) < maxBlocks {
		var b block
		first, size := t.takeBlock(&b, room)
		if b.count == 0 {
			break
		}
		if room -= size; t.waiting == 0 {
			b.parity = t.protect(p.plan, first, b.count, min(float64(room), p.budget.parityRoom()-maxBlockHeader))
			room -= len(b.parity)
		}
		p.payload.blocks = append(p.payload.blocks, b)
	}
	return room
}

func (p *Packetizer) index(talker uint16) int {
	for i, t := range p.tracks {
		if t.talker == talker {
			return i
		}
	}
	return -1
}

// track finds or makes a talker's track. One that starts to speak goes last in line to lead.
func (p *Packetizer) track(now time.Duration, talker uint16, number int64) *track {
	i := p.index(talker)
	if i >= 0 && p.tracks[i].talking(now) {
		return p.tracks[i]
	}
	// A track that is long idle may have had another owner, with other numbers.
	stale := func(t *track) bool { return t.waiting == 0 && now-t.addedAt > time.Second }
	if i < 0 {
		i = slices.IndexFunc(p.tracks, stale)
	}
	if i < 0 && len(p.tracks) < MaxTalkers {
		i, p.tracks = len(p.tracks), append(p.tracks, &track{talker: talker, newest: number})
	} else if i < 0 {
		i = max(slices.IndexFunc(p.tracks, func(t *track) bool { return !t.talking(now) }), 0)
	}
	t := p.tracks[i]
	if t.talker != talker || stale(t) {
		*t = track{talker: talker, newest: number}
	}
	p.tracks = append(slices.Delete(p.tracks, i, i+1), t)
	return t
}
