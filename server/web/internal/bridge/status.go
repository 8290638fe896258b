package bridge

import (
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/pipeline"
)

// Status is what the page shows. JavaScript reads it as an array, in this order.
type Status struct {
	Layers, MaxLayers                float64
	HighBand                         float64
	PayloadKbps, LossPercent         float64
	RecoveredFrames, ConcealedFrames float64
	BufferMs                         float64
}

// highBandNumbers gives places in HIGH_BANDS of layered.js, where 0 means that nobody speaks.
var highBandNumbers = [...]float64{
	codec.HighBandOff: 1, codec.HighBandEstimated: 2, codec.HighBandParametric: 3, codec.HighBandWaveform: 3,
}

// Status describes the link, and the speaking talker with the most layers.
func (r *Receiver) Status(now time.Duration) Status {
	stats := r.Stats()
	r.meter.update(now, stats)
	status := Status{
		MaxLayers:       codec.MaxLayers,
		PayloadKbps:     r.meter.payloadKbps,
		LossPercent:     r.meter.lossPercent,
		RecoveredFrames: float64(stats.Recovered),
		ConcealedFrames: float64(stats.Concealed),
		BufferMs:        r.meter.delay.Seconds() * 1000,
	}
	for _, talker := range r.Talkers() {
		if t := talker.Stats(); t.Speaking && float64(t.Layers) >= status.Layers {
			status.Layers, status.HighBand = float64(t.Layers), highBandNumbers[t.HighBand]
		}
	}
	return status
}

// A meter turns counters into figures that change once a second, slowly enough to read.
type meter struct {
	since time.Duration
	start pipeline.ReceiverStats

	payloadKbps, lossPercent float64
	delay                    time.Duration
}

func (m *meter) update(now time.Duration, stats pipeline.ReceiverStats) {
	elapsed := now - m.since
	if elapsed < time.Second {
		return
	}
	lost := max(stats.PacketsLost-m.start.PacketsLost, 0) // a late packet lowers the count
	m.lossPercent = 100 * float64(lost) / float64(max(lost+stats.Packets-m.start.Packets, 1))
	m.payloadKbps = float64(stats.PayloadBytes-m.start.PayloadBytes) * 8 / 1000 / elapsed.Seconds()
	m.delay = stats.Delay
	m.since, m.start = now, stats
}
