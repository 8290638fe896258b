package link_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/klms-voice/klms/internal/link"
	"github.com/klms-voice/klms/rtpcodec"
)

const (
	packets  = 50000
	interval = 20 * time.Millisecond
)

// carry sends 200-byte IP packets, 80 kbit/s, and returns their numbers and delays as they arrive.
func carry(config link.Config) (order []int, delays []time.Duration) {
	l := link.New(config)
	payload := make([]byte, 200-rtpcodec.PacketOverhead)
	for n := range packets + 50 {
		now := time.Duration(n) * interval
		if n < packets {
			l.Send(now, rtpcodec.Packet{Sequence: uint16(n), Payload: payload})
		}
		for arrival, packet := range l.Arrivals(now) {
			order, delays = append(order, int(packet.Sequence)), append(delays, arrival-time.Duration(packet.Sequence)*interval)
		}
	}
	return order, delays
}

func TestLossHasItsRateAndItsBursts(t *testing.T) {
	for _, c := range []struct {
		config      link.Config
		loss, burst float64
	}{
		{link.Config{Loss: 0.2, Burst: 1}, 0.2, 1.25},
		{link.Config{Loss: 0.1, Burst: 3}, 0.1, 3},
		{link.Config{Loss: 0.8, Burst: 2}, 0.8, 4},
		{link.Config{Pattern: "00110"}, 0.4, 2},
		{link.Config{Kbps: 60}, 0.25, 1},
	} {
		order, _ := carry(c.config)
		runs := 0
		for i := 1; i < len(order); i++ {
			if order[i] > order[i-1]+1 {
				runs++
			}
		}
		lost := float64(packets - len(order))
		if loss, burst := lost/packets, lost/float64(runs); math.Abs(loss/c.loss-1) > 0.06 || math.Abs(burst/c.burst-1) > 0.06 {
			t.Errorf("%+v: lost %.3f in runs of %.2f", c.config, loss, burst)
		}
	}
}

func TestBottleneckQueuesUpToItsLimit(t *testing.T) {
	_, delays := carry(link.Config{Kbps: 40})
	const sending = 40 * time.Millisecond
	if delays[0] != sending || slices.Max(delays) != link.QueueLength+sending {
		t.Errorf("delays from %v to %v", delays[0], slices.Max(delays))
	}
}

func TestJitterReordersAndRepeatsWithItsSeed(t *testing.T) {
	config := link.Config{Delay: 50 * time.Millisecond, Jitter: 60 * time.Millisecond, Duplicate: 0.1, Seed: 7}
	order, delays := carry(config)
	if slices.IsSorted(order) || len(order) < packets*1.09 || slices.Min(delays) < config.Delay || slices.Max(delays) > config.Delay+config.Jitter {
		t.Errorf("%d packets, delays from %v to %v", len(order), slices.Min(delays), slices.Max(delays))
	}
	again, _ := carry(config)
	config.Seed++
	if other, _ := carry(config); !slices.Equal(order, again) || slices.Equal(order, other) {
		t.Error("the seed does not decide the outcome")
	}
}

func TestPatternFiles(t *testing.T) {
	for text, want := range map[string]string{
		"0010": "0010", "\ufeff00\r\n10\r\n": "0010", "\xff\xfe0\x001\x00": "01", "": "", "\n": "", "0x1": "",
	} {
		if got, err := link.ParsePattern([]byte(text)); got != want || (err != nil) != (want == "") {
			t.Errorf("%q gave %q, %v", text, got, err)
		}
	}
}
