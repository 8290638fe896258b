// Package rtpcodec carries KLMS over RTP, as docs/payload.md specifies.
//
// On the sending side a [Packetizer] cuts the frames of one or more talkers to
// one link's [Plan], packs them and protects them. On the receiving side a
// [Depacketizer] unpacks them, recovers lost ones and writes a [Report] on the
// link, from which a [Controller] makes the next plan.
//
// Time is always a parameter: a time.Duration on any monotonic clock. Nothing
// here is safe for concurrent use, and nothing allocates per packet.
package rtpcodec

import (
	"time"

	"github.com/klms-voice/klms/codec"
)

const (
	// MimeType names the payload format in SDP.
	MimeType = "audio/KLMS"
	// ClockRate is the rate of the RTP timestamp in Hz. Browsers allow no other.
	ClockRate = 48000
	// FrameTicks is the length of one frame on that clock.
	FrameTicks = ClockRate * codec.FrameSamples / codec.SampleRate
	// PlainHeaderBytes is what a payload adds to a single frame of its own talker.
	PlainHeaderBytes = 1
	// MaxPayloadBytes is the size that no payload exceeds.
	MaxPayloadBytes = 1150
	// PacketOverhead is the bytes that IPv4, UDP, RTP and SRTP's AES-GCM tag add to a payload.
	PacketOverhead = 20 + 8 + 12 + 16
)

// A Packet is the part of an RTP packet that the format depends on.
type Packet struct {
	SSRC      uint32
	Sequence  uint16
	Timestamp uint32
	Payload   []byte // empty if the packet is only padding
}

// Timestamp converts a time to the RTP clock.
func Timestamp(t time.Duration) uint32 {
	return uint32(t.Microseconds() * (ClockRate / 1000) / 1000)
}

// elapsed is the time from one RTP timestamp to another, across wrap-around.
func elapsed(from, to uint32) time.Duration {
	return time.Duration(int32(to-from)) * time.Second / ClockRate
}

// bytesIn is how many bytes a rate carries in a given time.
func bytesIn(d time.Duration, kbps float64) float64 { return kbps * 125 * d.Seconds() }

// isPause reports whether no further frame is due after this one.
func isPause(frame []byte) bool { return len(frame) == 0 || codec.IsSilence(frame) }
