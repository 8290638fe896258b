package rtpcodec

import (
	"math"
	"time"

	"github.com/klms-voice/klms/codec"
)

const (
	// linkBurst is how much unused time on a link may be made up later, as a queue.
	linkBurst = 20 * time.Millisecond
	// linkSmoothing is over how many frames a link's credit or debt is spread.
	linkSmoothing = 4
	// A cap is on the mean, so speech may spend what pauses saved. The budget tries
	// to keep capReserve in hand, and rebuilds it over capSmoothing frames.
	capReserve   = 400 * time.Millisecond
	capSavings   = 1200 * time.Millisecond
	capSmoothing = 250
	// talkerBytes is the least that a talker needs per frame: a core of speech and its length.
	talkerBytes = 42
)

// A bucket holds the bytes that a rate has allowed and that were not sent.
type bucket struct {
	kbps   float64 // 0 for no limit
	credit float64
}

func (b *bucket) fill(passed, depth time.Duration) {
	limit := bytesIn(depth, b.kbps)
	// Cores are sent whatever they cost, so the debt needs a bound too.
	b.credit = min(max(b.credit, -bytesIn(time.Second, b.kbps))+bytesIn(passed, b.kbps), limit)
}

// A budget shares two limits among the talkers of a stream: the link's, which
// counts headers and holds at every moment, and the listener's cap on the mean payload.
type budget struct {
	link, cap       bucket
	framesPerPacket int
	filledAt        time.Duration
	started         bool
	overhead        float64 // mean payload bytes per frame that are not the frame
}

func (b *budget) fill(now time.Duration) {
	passed := now - b.filledAt
	if !b.started {
		passed, b.started = codec.FrameDuration, true
	}
	b.link.fill(passed, linkBurst+codec.FrameDuration)
	b.cap.fill(passed, capSavings)
	b.filledAt = now
}

// linkBytes is the payload that the link carries in the time of one frame.
func (b *budget) linkBytes() float64 {
	return bytesIn(codec.FrameDuration, b.link.kbps) - PacketOverhead/float64(b.framesPerPacket)
}

// cut cuts one frame of one of so many talkers. Overhead that is sure to come
// with it, and is not yet spent, is given as owed.
func (b *budget) cut(cutter *codec.Cutter, frame []byte, talkers int, owed float64) []byte {
	if b.cap.kbps > 0 {
		shortfall := min(b.cap.credit-bytesIn(capReserve, b.cap.kbps), 0)
		share := (bytesIn(codec.FrameDuration, b.cap.kbps) + shortfall/capSmoothing) / float64(talkers)
		frame = cutToFit(cutter.Cut(frame, float32(max(share-b.overhead, 0))), b.cap.credit-owed)
	}
	if b.link.kbps > 0 {
		saved := b.link.credit - bytesIn(codec.FrameDuration, b.link.kbps)
		frame = cutToFit(frame, (b.linkBytes()+saved/linkSmoothing)/float64(talkers)-owed)
	}
	b.spend(float64(len(frame)), PacketOverhead/float64(b.framesPerPacket*talkers))
	return frame
}

func (b *budget) spend(payload, headers float64) {
	b.cap.credit -= payload
	b.link.credit -= payload + headers
}

// spendOverhead accounts for what a packet added to its frames.
func (b *budget) spendOverhead(bytes, frames int) {
	b.spend(float64(bytes), 0)
	b.overhead += (float64(bytes)/float64(frames) - b.overhead) / 128
}

// parityRoom is how much parity may be sent now. It may borrow a little, since
// the layers above the core will give way to repay it.
func (b *budget) parityRoom() float64 {
	room := math.Inf(1)
	if b.cap.kbps > 0 {
		room = b.cap.credit
	}
	if b.link.kbps > 0 {
		room = min(room, b.link.credit+bytesIn(2*linkBurst, b.link.kbps))
	}
	return room
}

// talkers is how many talkers' cores the link carries.
func (b *budget) talkers() int {
	if b.link.kbps == 0 {
		return MaxTalkers
	}
	return min(max(int(b.linkBytes()/talkerBytes), 1), MaxTalkers)
}
