package room_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/klms-voice/klms/internal/testframes"
	"github.com/klms-voice/klms/rtpcodec"
)

// Whatever one member sends, reports or asks for, the others hear each other whole.
func TestWildMemberHarmsNobody(t *testing.T) {
	caps := []float64{0, -1, 5e-324, 3, 40, 1e308, math.Inf(1), math.NaN()}
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		number := func() int { return random.IntN(1 << random.IntN(31)) }
		m := newMeeting(t, loud)
		l, wild := m.listener(), m.join(off)
		wild.SetEcho(true)
		const frames = 300
		for n := range frames {
			m.run(1)
			payload := rtpcodec.Payloader{}.Payload(1200, testframes.Speech(n))[0]
			payload = slices.Clone(payload[:1+random.IntN(len(payload))])
			payload[random.IntN(min(len(payload), 4))] = byte(random.Uint32())
			packet := rtpcodec.Packet{SSRC: uint32(n / 100), Sequence: uint16(n), Timestamp: rtpcodec.Timestamp(m.now()), Payload: payload}
			if n%16 == 0 {
				packet.Timestamp = random.Uint32()
			}
			_, _ = wild.Receive(m.now(), packet, uint8(random.IntN(128))) // most are refused
			if n%10 == 0 {
				packets := number()
				wild.SetCap(caps[random.IntN(len(caps))])
				wild.Report(m.now(), rtpcodec.Report{
					Packets: packets, Lost: random.IntN(packets + 1), Late: number(), WireBytes: number(),
					Span: time.Duration(number()) * time.Millisecond, Queue: time.Duration(number()), Jitter: time.Duration(number()),
				})
			}
		}
		if l.played[1] < frames-5 {
			t.Errorf("seed %d: %d of %d frames were heard", seed, l.played[1], frames)
		}
	}
}
