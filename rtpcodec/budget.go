package rtpcodec

import (
	"math"
	"time"

	"github.com/klms-voice/klms/codec"
)

const (
	// Loud syllables need more than a thin link's mean, so they may build a short queue.
	// Refinement fades out as that grows from freeQueue to refinedQueue, and beyond
	// basicQueue only cores are sent.
	freeQueue    = 20 * time.Millisecond
	refinedQueue = 40 * time.Millisecond
	basicQueue   = 55 * time.Millisecond
	// linkAmbition aims the mean a little above the link's, so that the queue decides.
	linkAmbition = 1.1

	// A cap is on the mean, so speech may spend what pauses saved. The budget tries
	// to keep capReserve in hand, and rebuilds it over capSmoothing frames.
	capReserve   = 500 * time.Millisecond
	capSavings   = 1500 * time.Millisecond
	capSmoothing = 750
	// meanFrames is the memory of the mean sizes.
	meanFrames = 256
	// talkerBytes is the least that a talker needs per frame: a core of loud speech, and its block.
	talkerBytes = 47
	// leastParity restores one frame from the four packets that the listener waits for.
	leastParity = 0.25

	// A plan's parity is the best trade against refinement. With ampleBytes for a frame
	// there is nothing to trade, so more is sent, over more layers.
	ampleBytes  = 170
	ampleParity = 1.5
	ampleLayers = 4
	// The spread that repeats each frame four frames later then becomes one that also does so after two.
	lateCopy, twoCopies = 0b1000, 0b1010
)

// A bucket holds the bytes that a rate has allowed and that were not sent.
type bucket struct {
	kbps   float64 // 0 for no limit
	credit float64
}

func (b *bucket) fill(passed, depth time.Duration) {
	// Cores are sent whatever they cost, so the debt needs a bound too.
	b.credit = min(max(b.credit, -bytesIn(time.Second, b.kbps))+bytesIn(passed, b.kbps), bytesIn(depth, b.kbps))
}

// room is what may be sent before the debt takes so long to repay.
func (b *bucket) room(debt time.Duration) float64 {
	if b.kbps == 0 {
		return math.Inf(1)
	}
	return b.credit + bytesIn(debt, b.kbps)
}

// A budget shares two limits among the talkers of a stream: the link's, which
// counts headers and cannot be saved up, and the listener's cap on the mean payload.
type budget struct {
	link, cap       bucket
	framesPerPacket int
	filledAt        time.Duration

	// Mean bytes per frame.
	frames    float64
	basic     float64 // of its core and side information
	protected float64
	framing   float64 // of the payload's headers
}

func (b *budget) limited() bool { return b.link.kbps > 0 || b.cap.kbps > 0 }

func (b *budget) fill(now time.Duration) {
	passed := now - b.filledAt
	if b.frames == 0 {
		passed = codec.FrameDuration
	}
	b.link.fill(passed, codec.FrameDuration)
	b.cap.fill(passed, capSavings)
	b.filledAt = now
}

// linkBytes is the payload that the link carries in the time of one frame.
func (b *budget) linkBytes(framesPerPacket int) float64 {
	return bytesIn(codec.FrameDuration, b.link.kbps) - PacketOverhead/float64(framesPerPacket)
}

// pack sets the length of the packets: as planned, or longer if the talkers' cores need it.
func (b *budget) pack(extraFrames, talkers int) {
	b.framesPerPacket = 1 + extraFrames
	for b.link.kbps > 0 && b.framesPerPacket <= maxExtraFrames && b.linkBytes(b.framesPerPacket) < float64(talkers*talkerBytes) {
		b.framesPerPacket++
	}
}

// share is the mean payload for one frame of one of so many talkers.
func (b *budget) share(talkers int) float64 {
	bytes := math.Inf(1)
	if b.cap.kbps > 0 {
		shortfall := min(b.cap.credit-bytesIn(capReserve, b.cap.kbps), 0)
		bytes = bytesIn(codec.FrameDuration, b.cap.kbps) + shortfall/capSmoothing
	}
	if b.link.kbps > 0 {
		bytes = min(bytes, linkAmbition*b.linkBytes(b.framesPerPacket))
	}
	return bytes/float64(talkers) - b.framing
}

// protection narrows or widens the parity that a plan wants to what each of so many talkers
// can afford, and returns the layers that it covers. Parity never takes the room of the side information.
func (b *budget) protection(wanted Plan, talkers int) (plan Plan, layers int) {
	plan, share := wanted, b.share(talkers)
	switch affordable := max((share-b.basic)/max(b.protected, 1), 0); {
	case share >= ampleBytes && wanted.Spread == lateCopy && wanted.Parity > 0:
		plan.Parity, plan.Spread = maxParity, twoCopies
		return plan, ampleLayers
	case share >= ampleBytes:
		plan.Parity = min(ampleParity*wanted.Parity, maxParity)
		return plan, ampleLayers
	case affordable < leastParity:
		plan.Parity = 0
		return plan, codec.CoreLayers
	case affordable < wanted.Parity:
		plan.Parity = affordable
		return plan, codec.CoreLayers
	}
	return plan, codec.SideLayers
}

// cut cuts one frame of one of so many talkers, whose first symbols get the given parity.
// owed is what the frame's packet is sure to add to it.
func (b *budget) cut(cutter *codec.Cutter, frame []byte, talkers, symbols int, parity, owed float64) []byte {
	basic := codec.Truncate(frame, codec.SideLayers)
	b.frames = min(b.frames+1, meanFrames)
	b.basic += (float64(len(basic)) - b.basic) / b.frames
	b.protected += (float64(symbols*symbolBytes) - b.protected) / b.frames

	mean := b.share(talkers) - parity*b.protected
	size := float64(len(cutter.Cut(frame, float32(max(mean, 0)))))
	if mean > b.basic-1 { // parity leaves exactly that much
		size = max(size, float64(len(basic)))
	}
	headers := PacketOverhead / float64(b.framesPerPacket*talkers)
	if b.link.kbps > 0 {
		size = b.fitLink(size, float64(len(basic)), owed+headers, talkers)
	}
	frame = cutToFit(frame, min(size, b.cap.room(0)-owed))
	b.spend(float64(len(frame)), headers)
	return frame
}

// fitLink adjusts the size of a frame to the queue that it will meet.
func (b *budget) fitLink(size, basic, overhead float64, talkers int) float64 {
	fade := (b.link.room(refinedQueue) - size - overhead) / bytesIn(refinedQueue-freeQueue, b.link.kbps)
	size = basic + min(max(fade, 0), 1)*max(size-basic, 0)
	if b.cap.kbps == 0 {
		size = max(size, b.link.room(0)/float64(talkers)-overhead) // an idle link is there to be used
	}
	return min(size, b.link.room(basicQueue)-overhead)
}

func (b *budget) spend(payload, headers float64) {
	b.cap.credit -= payload
	b.link.credit -= payload + headers
}

// spendOverhead accounts for what a packet added to its frames.
func (b *budget) spendOverhead(framing, parity, frames int) {
	if b.limited() {
		b.spend(float64(framing+parity), 0)
	}
	b.framing += (float64(framing)/float64(frames) - b.framing) / 16
}

// parityRoom is how much parity may be sent now.
func (b *budget) parityRoom() float64 { return min(b.cap.room(0), b.link.room(basicQueue)) }

// talkers is how many talkers' cores the link carries.
func (b *budget) talkers() int {
	if b.link.kbps == 0 {
		return MaxTalkers
	}
	return min(max(int(b.linkBytes(1+maxExtraFrames)/talkerBytes), 1), MaxTalkers)
}
