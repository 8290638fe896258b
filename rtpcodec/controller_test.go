package rtpcodec

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/klms-voice/klms/internal/testframes"
)

// adapt sends through a link with no queue, and returns the share of packets lost in
// the second half of the time, with the last plan.
func adapt(t *testing.T, drop func(now time.Duration, wireBytes int) bool) (loss float64, plan Plan) {
	var controller Controller
	var receiver Depacketizer
	p := NewPacketizer()
	const frames = 3000
	var sequence, sent, lost uint16
	for n := range int64(frames) {
		if n == frames/2 {
			sent, lost = 0, 0
		}
		p.Add(at(n), 1, n, testframes.Speech(n))
		if payload := p.Next(at(n), nil); len(payload) > 0 {
			sequence, sent = sequence+1, sent+1
			if drop(at(n), len(payload)+PacketOverhead) {
				lost++
			} else if _, err := receiver.Push(at(n), Packet{Sequence: sequence, Timestamp: Timestamp(at(n)), Payload: payload}); err != nil {
				t.Fatal(err)
			}
		}
		if report, due := receiver.Report(at(n)); due {
			plan = controller.Update(at(n), report)
			p.SetPlan(plan)
		}
	}
	return float64(lost) / float64(sent), plan
}

func TestLimitWithoutAQueueIsFound(t *testing.T) {
	// The last two lose little at first, and much once parity is added.
	for _, kbps := range []float64{36, 64, 70, 80} {
		var tokens float64
		var last time.Duration
		loss, plan := adapt(t, func(now time.Duration, wireBytes int) bool {
			tokens, last = min(tokens+bytesIn(now-last, kbps), 800), now
			if tokens < float64(wireBytes) {
				return true
			}
			tokens -= float64(wireBytes)
			return false
		})
		if loss > 0.05 || plan.LinkKbps < 0.7*kbps {
			t.Errorf("behind %v kbit/s, %.0f %% is still lost under %+v", kbps, 100*loss, plan)
		}
	}
}

func TestLossThatPausesIsNotTakenForALimit(t *testing.T) {
	for spell := 3 * time.Second; spell < 9*time.Second; spell += 250 * time.Millisecond {
		random := rand.New(rand.NewPCG(1, 1))
		_, plan := adapt(t, func(now time.Duration, _ int) bool {
			return (now < spell || now > spell+3*time.Second) && random.Float64() < 0.25
		})
		if plan.LinkKbps != 0 || plan.Parity < 1 {
			t.Errorf("after a pause at %v: %+v", spell, plan)
		}
	}
}

func TestHeavyRandomLossKeepsTheRate(t *testing.T) {
	packets := 0
	_, plan := adapt(t, func(time.Duration, int) bool { packets++; return packets%5 < 2 })
	if plan.LinkKbps != 0 || plan.Parity < 1 {
		t.Errorf("%+v", plan)
	}
}
