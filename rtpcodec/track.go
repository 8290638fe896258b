package rtpcodec

import (
	"math/bits"
	"time"

	"github.com/klms-voice/klms/codec"
)

const (
	// trackFrames holds the frames that wait for a packet, and the parity window before them.
	trackFrames = 16
	// talkingGap is how long after its last frame a talker still takes a share of the budget.
	talkingGap = 100 * time.Millisecond
)

// A track is one talker's part of an outgoing stream.
type track struct {
	talker  uint16
	newest  int64
	addedAt time.Duration
	paused  bool // the newest frame is a silence descriptor, or the end
	ended   bool
	waiting int
	cutter  codec.Cutter

	rowsOwed  float64 // the fraction of a row of parity that earlier packets left over
	parityBuf [maxParityBytes]byte
	frames    [trackFrames]trackFrame
}

type trackFrame struct {
	number  int64
	valid   bool
	waiting bool
	size    uint8
	symbols uint8 // how many are protected
	data    [codec.MaxFrameBytes]byte
}

func (f *trackFrame) bytes() []byte { return f.data[:f.size] }

func (t *track) slot(number int64) *trackFrame { return &t.frames[number&(trackFrames-1)] }

// frame returns nil for a frame that the track does not hold.
func (t *track) frame(number int64) *trackFrame {
	if f := t.slot(number); f.valid && f.number == number {
		return f
	}
	return nil
}

func (t *track) talking(now time.Duration) bool { return !t.paused && now-t.addedAt <= talkingGap }

// accepts reports whether a frame is neither a duplicate nor too old. The mark
// of an end gives way to the real frame, should the talker come back at once.
func (t *track) accepts(number int64) bool {
	f := t.frame(number)
	return number > t.newest-trackFrames && (f == nil || f.size == 0)
}

func (t *track) add(now time.Duration, number int64, frame []byte, symbols int) {
	if number >= t.newest {
		for n := max(t.newest+1, number-trackFrames+1); n <= number && t.waiting > 0; n++ {
			t.markSent(t.slot(n)) // too old to send now
		}
		t.newest, t.addedAt, t.paused, t.ended = number, now, isPause(frame), len(frame) == 0
	}
	f := t.slot(number)
	if !f.waiting {
		t.waiting++
	}
	f.number, f.valid, f.waiting = number, true, true
	f.size, f.symbols = uint8(copy(f.data[:], frame)), uint8(symbols)
}

// protectedSymbols is how many symbols hold the first layers of a frame.
func protectedSymbols(frame []byte, layers int) int {
	if isPause(frame) {
		return 0
	}
	return symbolsFor(len(codec.Truncate(frame, layers)))
}

func (t *track) markSent(f *trackFrame) {
	if f.waiting {
		f.waiting = false
		t.waiting--
	}
}

// takeBlock moves the oldest run of waiting frames into b, as far as they fit in
// room bytes. It returns the number of the first, and at least their size in a payload.
func (t *track) takeBlock(b *block, room int) (first int64, size int) {
	*b = block{talker: t.talker}
	first = t.newest
	for older := t.waiting; older > 0; first-- {
		if t.slot(first).waiting {
			older--
		}
	}
	first++
	b.number, size = uint8(first), maxBlockHeader
	for ; b.count < maxBlockFrames; b.count++ {
		f := t.frame(first + int64(b.count))
		if f == nil || !f.waiting || size+1+int(f.size) > room {
			break
		}
		b.frames[b.count] = f.bytes()
		size += 1 + int(f.size)
		t.markSent(f)
	}
	return first, size
}

// rowsDue is the parity that the plan wants with a block of so many frames.
func (t *track) rowsDue(plan Plan, first int64, frames int) float64 {
	if plan.Spread == 0 {
		return 0
	}
	symbols := 0
	for age := 1; age <= bits.Len8(plan.Spread); age++ {
		if f := t.covered(plan, first, age); f != nil {
			symbols += int(f.symbols)
		}
	}
	return plan.Parity * float64(symbols*frames) / float64(bits.OnesCount8(plan.Spread))
}

func (t *track) covered(plan Plan, first int64, age int) *trackFrame {
	if plan.Spread>>(age-1)&1 == 0 {
		return nil
	}
	return t.frame(first - int64(age))
}

// protect returns parity over the frames before first, in at most room bytes.
func (t *track) protect(plan Plan, first int64, frames int, room float64) parity {
	due := t.rowsDue(plan, first, frames)
	if due == 0 {
		return nil
	}
	window := max(bits.Len8(plan.Spread), plan.Window)
	t.rowsOwed = min(t.rowsOwed, maxSymbols) + due
	rows := min(int(t.rowsOwed), maxRows, int(room-float64(1+(window+1)/2))/symbolBytes)
	if bits.OnesCount8(plan.Spread) <= frames {
		plan.Spread, rows = t.wholeFrames(plan, first, rows)
	}
	if rows <= 0 {
		return nil
	}
	t.rowsOwed -= float64(rows)
	p := newParity(&t.parityBuf, window, rows)
	for age := 1; age <= window; age++ {
		if f := t.covered(plan, first, age); f != nil {
			p.setSymbols(age, int(f.symbols))
			p.add(age, f.bytes())
		}
	}
	return p
}

// wholeFrames narrows the spread to the frames that so many rows restore by
// themselves. It is for parity that no other packet's will complete.
func (t *track) wholeFrames(plan Plan, first int64, rows int) (spread uint8, needed int) {
	for age := 1; age <= maxWindow; age++ {
		if f := t.covered(plan, first, age); f != nil && needed+int(f.symbols) <= rows {
			spread |= 1 << (age - 1)
			needed += int(f.symbols)
		}
	}
	return spread, needed
}
