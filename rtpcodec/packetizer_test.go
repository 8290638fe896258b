package rtpcodec

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/testframes"
)

// A stream joins a Packetizer to a Depacketizer.
type stream struct {
	*Packetizer
	receiver Depacketizer
	sequence uint16
	bytes    int
	buf      [MaxPayloadBytes]byte
}

func newStream(plan Plan) *stream {
	s := &stream{Packetizer: NewPacketizer()}
	s.SetPlan(plan)
	return s
}

// flush sends what is due. visit is nil if the packets are lost.
func (s *stream) flush(tb testing.TB, now time.Duration, visit func(Frame)) {
	for payload := s.Next(now, s.buf[:0]); len(payload) > 0; payload = s.Next(now, s.buf[:0]) {
		s.sequence++
		s.bytes += len(payload)
		if visit == nil {
			continue
		}
		frames, err := s.receiver.Push(now, Packet{Sequence: s.sequence, Timestamp: Timestamp(now), Payload: payload})
		if err != nil {
			tb.Fatal(err)
		}
		for _, f := range frames {
			visit(f)
		}
	}
}

// Whatever the plan and the losses, a frame that comes out is a prefix of the one that went in.
func TestFramesComeOutAsTheyWentIn(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	recovered := 0
	for range 40 {
		s := newStream(Plan{})
		talkers := []uint16{1, 14, 255, 256, 65535}[:1+random.IntN(5)]
		check := func(f Frame) {
			sent := testframes.Speech(f.Number + int64(f.Talker))
			if !bytes.HasPrefix(sent, f.Data) || codec.Layers(f.Data) == 0 {
				t.Fatalf("talker %d, frame %d, recovered %v: % x", f.Talker, f.Number, f.Recovered, f.Data)
			}
			if f.Recovered {
				recovered++
			}
		}
		for n := range int64(400) {
			if n%50 == 0 {
				s.SetPlan(Plan{LinkKbps: float64(random.IntN(2) * (30 + random.IntN(200))), ExtraFrames: random.IntN(3), Parity: 2 * random.Float64(), Spread: uint8(random.Uint32())})
				s.SetCap(float64(random.IntN(2) * random.IntN(150)))
			}
			for _, talker := range talkers {
				if n > 9 && random.IntN(50) == 0 {
					s.End(at(n), talker)
					s.flush(t, at(n+3), func(Frame) {})
				}
				number := n ^ int64(talker&2>>1) // some talkers' frames come swapped in pairs
				s.Add(at(n), talker, number, testframes.Speech(number+int64(talker)))
			}
			if n > 9 && random.IntN(5) == 0 {
				s.flush(t, at(n), nil)
			} else {
				s.flush(t, at(n), check)
			}
		}
	}
	if recovered < 500 {
		t.Errorf("only %d frames were recovered", recovered)
	}
}

func TestParityRecoversLoss(t *testing.T) {
	for name, c := range map[string]struct {
		plan    Plan
		pattern string
	}{
		"one in ten, at half the size": {Plan{Parity: 0.5, Spread: 0b1111}, "0000000001"},
		"two in a row":                 {Plan{Parity: 1, Spread: 0b1111}, "0000000011"},
		"a burst of four":              {Plan{Parity: 1, Spread: 0b1000}, "0000001111"},
		"a long packet":                {Plan{Parity: 1, Spread: 0b11, ExtraFrames: 1}, "00000011"},
	} {
		s := newStream(c.plan)
		const frames = 455
		late := map[int64]int64{}
		for n := range int64(frames + 5) {
			s.Add(at(n), 1, n, testframes.Speech(n))
			visit := func(f Frame) { late[f.Number] = n - f.Number }
			if c.pattern[int(n)%len(c.pattern)] == '1' {
				visit = nil
			}
			s.flush(t, at(n), visit)
		}
		failed := 0
		for n := range int64(frames) {
			if wait, ok := late[n]; !ok || wait > int64(4+c.plan.ExtraFrames) {
				failed++
			}
		}
		if failed > 2 {
			t.Errorf("%s: %d frames were not recovered in time", name, failed)
		}
	}
}

func TestCapHoldsWithParity(t *testing.T) {
	for _, kbps := range []float64{24, 32, 40} {
		s := newStream(Plan{Parity: 0.8, Spread: 0b1111})
		s.SetCap(kbps)
		const frames = 3000
		for n := range int64(frames) {
			s.Add(at(n), 1, n, testframes.Speech(n))
			s.flush(t, at(n), nil)
		}
		if got := float64(s.bytes) / bytesIn(at(frames), 1); got > kbps || got < 0.95*kbps {
			t.Errorf("a cap of %v gave %.2f kbit/s", kbps, got)
		}
	}
}

func TestLimitStartsWithoutDebt(t *testing.T) {
	s := newStream(Plan{})
	for n := range int64(3010) {
		if n == 3000 {
			s.SetPlan(Plan{LinkKbps: 150})
			s.SetCap(120)
		}
		s.Add(at(n), 1, n, testframes.Speech(n))
		s.flush(t, at(n), func(f Frame) {
			if codec.Layers(f.Data) < codec.MaxLayers {
				t.Fatalf("frame %d was cut", n)
			}
		})
	}
}

func TestLeaderIsNeverHeldAndOthersRideAlong(t *testing.T) {
	s := newStream(Plan{})
	var got []uint16
	note := func(f Frame) { got = append(got, f.Talker) }
	step := func(ms int, talker uint16, number int64, want int) {
		t.Helper()
		now := time.Duration(ms) * time.Millisecond
		got = got[:0]
		if talker != 0 {
			s.Add(now, talker, number, testframes.Speech(number))
		}
		if s.flush(t, now, note); len(got) != want {
			t.Fatalf("at %d ms the frames of %v were sent, want %d frames", ms, got, want)
		}
	}
	step(0, 1, 0, 1)
	step(5, 2, 0, 0)
	step(9, 3, 0, 0)
	step(20, 1, 1, 3)
	step(25, 2, 1, 0)
	step(44, 0, 0, 0)
	step(45, 0, 0, 1) // the leader's frame never came
	if s.sequence != 3 {
		t.Errorf("%d packets, want 3", s.sequence)
	}
}

func TestEndIsToldFromLoss(t *testing.T) {
	s := newStream(Plan{})
	var last Frame
	s.Add(0, 1, 5, testframes.Speech(5))
	s.End(0, 1)
	s.flush(t, at(1), func(f Frame) { last = f })
	if last.Number != 6 || len(last.Data) != 0 || s.Carries(1) {
		t.Errorf("the last frame is %+v", last)
	}
}

// lossyStep carries three talkers for one frame, and loses every tenth packet.
func lossyStep(tb testing.TB, s *stream, n int64) {
	for talker := range uint16(3) {
		s.Add(at(n), 3-talker, n, testframes.Speech(n))
	}
	if n%10 == 9 {
		s.flush(tb, at(n), nil)
	} else {
		s.flush(tb, at(n), func(Frame) {})
	}
}

func TestNothingIsAllocatedPerPacket(t *testing.T) {
	s, n := newStream(Plan{LinkKbps: 150, Parity: 1, Spread: 0b1111}), int64(0)
	run := func() {
		for range 500 {
			lossyStep(t, s, n)
			n++
		}
	}
	if allocations := testing.AllocsPerRun(10, run); allocations > 0 {
		t.Errorf("%v allocations in 500 packets", allocations)
	}
}

func BenchmarkPacket(b *testing.B) {
	for name, plan := range map[string]Plan{"clean": {}, "parity": {Parity: 1, Spread: 0b1111}} {
		b.Run(name, func(b *testing.B) {
			s := newStream(plan)
			for n := int64(0); b.Loop(); n++ {
				lossyStep(b, s, n)
			}
		})
	}
}
