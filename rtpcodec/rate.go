package rtpcodec

import "time"

const (
	// minLinkKbps carries one talker's cores in the longest packets.
	minLinkKbps = 20
	// unlimitedKbps carries every layer of several talkers; above it the limit is lifted.
	unlimitedKbps = 400
	// usedShare of the capacity is planned, in case the measure is a little high.
	usedShare = 0.97

	// firstQueue is the standing delay, beyond jitter, that shows a link to have a limit.
	firstQueue = 40 * time.Millisecond
	// fullQueue takes its place once the limit is known: more than loud syllables may build.
	fullQueue = basicQueue + 25*time.Millisecond
	// drainTime is the time in which a queue is to be emptied, using at most maxDrain of the link.
	drainTime = time.Second
	maxDrain  = 0.35
	// afterCongestion is how long losses are still put down to a queue that has gone.
	afterCongestion = 500 * time.Millisecond
	// Delay that stays within flatQueue for flatTime, although less is being sent, is no queue:
	// a route or a clock has changed. Jitter hides a queue's draining, so it lengthens that time.
	flatQueue     = 3 * time.Millisecond
	flatTime      = 400 * time.Millisecond
	flatPerJitter = 60

	// The link has grown once, with no queue in between, it has delivered provenSurplus
	// sooner than its old capacity could have. After provenCalm of good use that is worth
	// a guess. Either way it is tried further after each growingCalm, until it is full again.
	provenSurplus = 12 * time.Millisecond
	provenCalm    = 4 * time.Second
	growingCalm   = 800 * time.Millisecond
	wellUsed      = 0.85
	growthStep    = 1.25
	cautiousStep  = 1.1 // on calm alone, which a link that is just full enough shows too
	// For trialTime after growth, firstQueue is enough to measure the link again.
	trialTime = 2 * time.Second
)

// rateControl finds a link's capacity. It sends no probes, and seldom has to guess.
// Loud syllables go out faster than the capacity anyway: on the same link they arrive
// at that capacity, and on one that has grown, faster.
type rateControl struct {
	capacity float64 // kbit/s, or 0 if no limit is known

	queue       time.Duration // in the last report
	step        time.Duration // the part of the reported queue that is not one
	bytes, span float64       // fading sums over the reports through which a queue stood

	congested       bool
	congestedAt     time.Duration
	before          float64       // the capacity before this spell of congestion
	flatAt, flatFor time.Duration // the queue has stayed near the first for the second

	surplus, calm time.Duration
	growing       bool
	guessed       bool // the last step was a cautious one, to be taken back at the first sign of a queue
	heldUntil     time.Duration
	onTrialUntil  time.Duration
}

// kbps is the rate to plan for, or 0.
func (r *rateControl) kbps() float64 {
	if r.capacity == 0 {
		return 0
	}
	share := usedShare
	if r.congested {
		share -= min(r.queue.Seconds()/drainTime.Seconds(), maxDrain)
	}
	return max(share*r.capacity, minLinkKbps)
}

func (r *rateControl) congestedLately(now time.Duration) bool {
	return r.congestedAt > 0 && now-r.congestedAt < afterCongestion
}

func (r *rateControl) update(now time.Duration, report Report) {
	if report.Span <= 0 {
		return
	}
	r.step = min(r.step, report.Queue+flatQueue)
	report.Queue = max(report.Queue-r.step, 0)
	if r.isStep(report) {
		r.step, report.Queue = r.step+report.Queue, 0
		r.setCapacity(r.before)
	}
	allowed := firstQueue
	if !r.congested {
		if r.before = r.capacity; r.capacity > 0 && now >= r.onTrialUntil {
			allowed = fullQueue
		}
	}
	r.measure(report)
	if r.congested = report.Queue > allowed+2*report.Jitter; r.congested {
		r.setCapacity(max(r.bytes/r.span/bytesIn(time.Second, 1), minLinkKbps))
		r.congestedAt, r.onTrialUntil = now, 0
	} else if r.capacity > 0 && now >= r.heldUntil {
		r.grow(now, report)
	}
}

func (r *rateControl) isStep(report Report) bool {
	r.flatFor += min(report.Span, queuedInterval) // RTCP's rare reports prove no more than quick ones
	if !r.congested || report.Lost > 0 || (report.Queue-r.flatAt).Abs() > flatQueue+report.Jitter {
		r.flatAt, r.flatFor = report.Queue, 0
	}
	return r.flatFor >= flatTime+flatPerJitter*report.Jitter
}

// measure follows the rate at which bytes arrive. That is the capacity only if a
// queue stood all the while; a report that began without one is a first guess.
func (r *rateControl) measure(report Report) {
	keep, weight := 0.8, 1.0
	if r.queue < firstQueue {
		keep, weight = 0, 0.05*queuedInterval.Seconds()/report.Span.Seconds()
	}
	r.bytes = keep*r.bytes + weight*float64(report.WireBytes)
	r.span = keep*r.span + weight*report.Span.Seconds()
	r.queue = report.Queue
}

func (r *rateControl) grow(now time.Duration, report Report) {
	// The least of a few jittered delays can pass for a short queue.
	if report.Queue > max(noticeableQueue+report.Jitter, 5*report.Jitter/2) {
		if r.guessed && now < r.onTrialUntil {
			r.capacity /= cautiousStep
		}
		r.setCapacity(r.capacity)
		return
	}
	used := float64(report.WireBytes) / bytesIn(report.Span, r.capacity)
	r.surplus += max(time.Duration((used-1)*float64(report.Span))-report.Jitter, 0)
	if used > wellUsed {
		r.calm += report.Span
	}
	switch {
	case r.surplus > provenSurplus+2*report.Jitter, r.growing && r.calm > growingCalm:
		r.setCapacity(growthStep * r.capacity)
		r.growing = true
	case r.guessed && r.calm > growingCalm:
		r.setCapacity(cautiousStep * r.capacity)
		r.growing, r.guessed = true, true
	case r.calm > provenCalm:
		r.setCapacity(cautiousStep * r.capacity)
		r.guessed = true
	default:
		return
	}
	r.onTrialUntil = now + trialTime
}

// hold sets a capacity that was found from loss. Such a link lets bursts through,
// which would soon pass for growth.
func (r *rateControl) hold(now time.Duration, kbps float64) {
	r.setCapacity(max(kbps, minLinkKbps))
	r.heldUntil = now + provenCalm
}

// setCapacity also forgets the signs of growth so far.
func (r *rateControl) setCapacity(kbps float64) {
	r.capacity, r.surplus, r.calm, r.growing, r.guessed = kbps, 0, 0, false, false
	if kbps > unlimitedKbps {
		r.capacity = 0
	}
}
