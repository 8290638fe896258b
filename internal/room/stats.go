package room

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/rtpcodec"
)

// lossMemory is about how many packets a LinkState's Loss looks back.
const lossMemory = 250

// HoldBounds are the upper bounds of [Counters.Holds].
var HoldBounds = [...]time.Duration{
	time.Millisecond, 5 * time.Millisecond, 10 * time.Millisecond, 25 * time.Millisecond, 45 * time.Millisecond, 65 * time.Millisecond,
}

// Counters count what rooms have done. What is sent counts once for each listener.
type Counters struct {
	// Frames counts the frames of speech sent, by their number of layers.
	Frames [codec.MaxLayers + 1]atomic.Int64
	// FramesShed were left out because a link had no room for their talker.
	FramesShed atomic.Int64
	// FramesRecovered were lost on an uplink, and rebuilt from parity.
	FramesRecovered atomic.Int64
	// PacketsProtected were sent with parity.
	PacketsProtected atomic.Int64
	// Holds counts packets by how long their oldest frame waited for others to
	// share the packet. The last count is of those beyond every bound.
	Holds     [len(HoldBounds) + 1]atomic.Int64
	HoldNanos atomic.Int64 // summed over those packets

	Up, Down LinkCounters
}

// LinkCounters sum the reports on links.
type LinkCounters struct{ Packets, Lost atomic.Int64 }

func (c *Counters) countPackets(packets int, protected bool, held time.Duration) {
	bound, _ := slices.BinarySearch(HoldBounds[:], held)
	c.Holds[bound].Add(int64(packets))
	c.HoldNanos.Add(int64(packets) * int64(held))
	if protected {
		c.PacketsProtected.Add(int64(packets))
	}
}

// Links describes a member's connection.
type Links struct {
	Up, Down LinkState
	Layers   int // of the last frame of speech that it was sent
}

// A LinkState is what the recent reports say of one direction.
type LinkState struct {
	Loss          float64 // from 0 to 1
	Jitter, Queue time.Duration
	Plan          rtpcodec.Plan
}

func (l *LinkState) update(report rtpcodec.Report, plan rtpcodec.Plan, counters *LinkCounters) {
	lost := max(report.Lost-report.Late, 0)
	l.Loss = (l.Loss*lossMemory + float64(lost)) / float64(lossMemory+report.Packets)
	l.Jitter, l.Queue, l.Plan = report.Jitter, report.Queue, plan
	counters.Packets.Add(int64(report.Packets))
	counters.Lost.Add(int64(lost))
}

// Links describes the member's connection now.
func (m *Member) Links() Links {
	m.room.mu.Lock()
	defer m.room.mu.Unlock()
	links := m.links
	if m.stream != nil {
		links.Layers = m.stream.layers
	}
	return links
}
