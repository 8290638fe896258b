package loadtest

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/klms-voice/klms/codec"
)

// framingDelay is what a frame's first sample has already waited when the frame
// is complete, and what the codec adds.
const framingDelay = codec.FrameDuration + codec.Delay*time.Second/codec.SampleRate

// captures holds when a talker completed each of its latest frames, by frame
// number, as time since the test's epoch.
type captures [256]atomic.Int64

// delayBins are 1 ms wide, and reach as far as frame numbers are unambiguous.
const delayBins = len(captures{}) * int(codec.FrameDuration/time.Millisecond)

// A delayMeter gathers the delays of many listeners at once.
type delayMeter [delayBins]atomic.Int64

func (m *delayMeter) add(delay time.Duration) {
	m[min(max(int(delay.Round(time.Millisecond)/time.Millisecond), 0), delayBins-1)].Add(1)
}

// take returns the delays since the last take.
func (m *delayMeter) take() *histogram {
	var h histogram
	for i := range m {
		h[i] = m[i].Swap(0)
	}
	return &h
}

// A histogram counts frames by their delay in milliseconds.
type histogram [delayBins]int64

func (h *histogram) merge(other *histogram) {
	for i, count := range other {
		h[i] += count
	}
}

// quantile is 0 for an empty histogram.
func (h *histogram) quantile(q float64) (milliseconds int) {
	var total int64
	for _, count := range h {
		total += count
	}
	for rank := int64(math.Ceil(q * float64(total))); rank > h[milliseconds]; milliseconds++ {
		rank -= h[milliseconds]
	}
	return milliseconds
}
