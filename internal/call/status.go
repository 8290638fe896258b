package call

import (
	"context"
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"time"

	"github.com/klms-voice/klms/client"
	"github.com/klms-voice/klms/internal/progress"
)

const (
	statusInterval = 100 * time.Millisecond
	// ratesEvery so many intervals, the rates change: slowly enough to read.
	ratesEvery = 10
	meterCells = 10
	dBPerCell  = 6
)

// A levelMeter holds the peak since it was last drawn.
type levelMeter struct{ peak atomic.Int32 }

func (m *levelMeter) note(pcm []int16) {
	peak := m.peak.Load()
	for _, s := range pcm {
		peak = max(peak, int32(s), -int32(s))
	}
	m.peak.Store(peak)
}

func (m *levelMeter) draw() string {
	dBFS := 20 * math.Log10(float64(max(m.peak.Swap(0), 1))/(1<<15))
	lit := max(meterCells+int(dBFS/dBPerCell), 0)
	return strings.Repeat("#", lit) + strings.Repeat(".", meterCells-lit)
}

// watch reports what happens to the call until it ends. A terminal also gets a line of levels and statistics.
func (c *conversation) watch(ctx context.Context) error {
	defer progress.Status(c.stderr, "")
	ticker := time.NewTicker(statusInterval)
	defer ticker.Stop()
	var lastSecond client.Stats
	var news, rates string
	for tick := 0; ; tick++ {
		stats := c.client.Stats()
		if latest := c.news(stats); latest != news && c.client.Err() == nil {
			progress.Status(c.stderr, "")
			if news = latest; news == "" {
				latest = "The call goes on."
			}
			fmt.Fprintln(c.stderr, latest)
		}
		if tick%ratesEvery == 0 {
			rates, lastSecond = describeRates(lastSecond, stats), stats
		}
		progress.Status(c.stderr, fmt.Sprintf("you %s room %s %s", c.said.draw(), c.heard.draw(), rates))
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return nil
		}
	}
}

// news is what keeps the call from working now, if anything does.
func (c *conversation) news(stats client.Stats) string {
	if stats.Interruption != nil {
		return fmt.Sprintf("Reconnecting: %v.", stats.Interruption)
	}
	if self, _ := c.client.Participant(c.client.ID()); self.Silenced {
		return "A moderator has muted you."
	}
	return ""
}

func describeRates(before, now client.Stats) string {
	const kbitPerByte = 8.0 / 1000
	lost := max(now.Received.PacketsLost-before.Received.PacketsLost, 0) // a late packet lowers the count
	packets := max(now.Received.Packets-before.Received.Packets+lost, 1)
	return fmt.Sprintf("up %2.0f down %3.0f kbit/s  loss %2d %%  buffer %3d ms",
		float64(now.Sent.PayloadBytes-before.Sent.PayloadBytes)*kbitPerByte,
		float64(now.Received.PayloadBytes-before.Received.PayloadBytes)*kbitPerByte,
		100*lost/packets, now.Received.Delay.Milliseconds())
}

func (c *conversation) summarize() {
	stats := c.client.Stats()
	fmt.Fprintf(c.stderr, "Frames of speech: %d sent, %d heard, of which %d recovered and %d concealed.",
		stats.Sent.Frames, stats.Received.Frames, stats.Received.Recovered, stats.Received.Concealed)
	if c.speaker != nil {
		fmt.Fprintf(c.stderr, " Speaker dropouts: %d.", c.speaker.Dropouts())
	}
	fmt.Fprintln(c.stderr)
}
