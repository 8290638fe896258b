package rtpcodec

import (
	"time"

	"github.com/klms-voice/klms/codec"
)

const (
	// minLinkKbps carries one talker's cores in the longest packets.
	minLinkKbps = 20
	// unlimitedKbps carries every layer of several talkers; above it the limit is lifted.
	unlimitedKbps = 400

	// congestedQueue is the standing delay that shows a full link, on top of what
	// jitter and the size of the packets explain.
	congestedQueue = 30 * time.Millisecond
	// drainTime is the time in which a queue is to be emptied.
	drainTime = time.Second
	// afterCongestion is how long losses are still put down to a queue that has gone.
	afterCongestion = 500 * time.Millisecond

	// After congestion the rate starts below the capacity and creeps to just above it.
	restingShare   = 0.94
	testingShare   = 1.07
	creepPerSecond = 0.04
	// provenSurplus is the queue that the old capacity would have built by the time
	// that the link is believed to have grown.
	provenSurplus = 70 * time.Millisecond
	// The rate then climbs, but never far above what has been seen to arrive.
	climbPerSecond = 0.5
	climbHeadroom  = 1.5
)

// rateControl finds a link's capacity. It needs no probe packets: speech that is
// allowed slightly more than the known capacity either builds a small queue, or
// proves that the link has grown.
type rateControl struct {
	kbps     float64 // the limit, or 0
	capacity float64 // kbit/s, as last measured, or 0 while climbing
	surplus  time.Duration

	congested   bool
	congestedAt time.Duration
	queue       time.Duration // in the last report
	bytes, span float64       // fading sums over this spell of congestion
}

func (r *rateControl) congestedLately(now time.Duration) bool {
	return r.span > 0 && now-r.congestedAt < afterCongestion
}

func (r *rateControl) update(now time.Duration, report Report, extraFrames int) {
	if report.Span <= 0 {
		return
	}
	threshold := congestedQueue + time.Duration(extraFrames)*codec.FrameDuration/2 + 2*report.Jitter
	switch {
	case report.Queue > threshold:
		r.backOff(report)
		r.congested, r.congestedAt = true, now
	case r.congested:
		r.congested = false
		r.kbps = max(restingShare*r.capacity, minLinkKbps)
	case r.capacity > 0:
		r.creep(report)
	case r.kbps > 0:
		r.climb(report)
	}
	r.queue = report.Queue
}

func (r *rateControl) backOff(report Report) {
	if !r.congested {
		r.bytes, r.span = 0, 0
	}
	// A report measures the capacity only if the queue stood all through it.
	// The first of a spell may be all that there is, and soon fades.
	weight := 1.0
	if r.queue < noticeableQueue {
		weight = 0.05 * min(queuedInterval.Seconds()/report.Span.Seconds(), 1)
	}
	r.bytes = 0.8*r.bytes + weight*float64(report.WireBytes)
	r.span = 0.8*r.span + weight*report.Span.Seconds()
	r.capacity, r.surplus = max(r.bytes/r.span/125, minLinkKbps), 0
	share := max(restingShare-report.Queue.Seconds()/drainTime.Seconds(), 0.6)
	r.kbps = max(share*r.capacity, minLinkKbps)
}

func (r *rateControl) creep(report Report) {
	r.kbps = min(r.kbps+creepPerSecond*r.capacity*report.Span.Seconds(), testingShare*r.capacity)
	needed := time.Duration(float64(report.WireBytes) / bytesIn(time.Second, r.capacity) * float64(time.Second))
	if r.surplus = max(r.surplus+needed-report.Span, 0); r.surplus > provenSurplus {
		r.capacity = 0
	}
}

func (r *rateControl) climb(report Report) {
	arriving := float64(report.WireBytes) / report.Span.Seconds() / 125
	r.kbps = max(r.kbps, min(r.kbps*(1+climbPerSecond*report.Span.Seconds()), climbHeadroom*arriving))
	if r.kbps > unlimitedKbps {
		r.kbps = 0
	}
}
