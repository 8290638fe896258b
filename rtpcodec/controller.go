package rtpcodec

import (
	"math"
	"time"
)

// A Controller makes the plan for one link from its receiver's reports. The
// zero value assumes a perfect link until it hears otherwise.
//
// Delay tells the two kinds of trouble apart. A standing queue means that the
// link is full, and then the rate at which bytes arrive is its capacity. Loss
// with no queue is the link's own, and calls for parity instead of a lower rate.
type Controller struct {
	rate       rateControl
	loss       lossControl
	lossBefore lossControl // the last report
	policer    policerTest
	plan       Plan
}

// Update takes a report on its arrival, and returns the plan from now on.
func (c *Controller) Update(now time.Duration, report Report) Plan {
	c.rate.update(now, report)
	if c.rate.congestedLately(now) {
		c.loss = c.lossBefore // a queue can overflow one report before it shows
	} else {
		c.lossBefore = c.loss
		c.loss.update(report)
		if c.policer.update(now, report, &c.rate) {
			c.loss, c.lossBefore = lossControl{}, lossControl{}
		}
	}
	c.plan = Plan{LinkKbps: c.rate.kbps(), ExtraFrames: extraFrames(c.rate.kbps(), c.plan.ExtraFrames)}
	c.loss.protect(&c.plan)
	return c.plan
}

// extraFrames trades delay for payload where headers would take too much of the link.
func extraFrames(kbps float64, current int) int {
	const hysteresis = 1.12
	extra := 0
	for i, below := range [maxExtraFrames]float64{62, 46} {
		if current > i {
			below *= hysteresis
		}
		if kbps > 0 && kbps < below {
			extra++
		}
	}
	return extra
}

const (
	// lossMemory is about how many packets the estimate of loss looks back.
	lossMemory = 750
	// Parity costs delay, so it starts above one rate of loss and stops below another.
	protectAbove   = 0.004
	unprotectBelow = 0.001
	// settlingPackets is the time that a receiver is given to lengthen its delay for parity.
	settlingPackets = 200
	// Loss is bursty if one loss makes the next likelier by this much.
	burstiness = 0.08
	// Above heavyLoss, a thin link cannot afford parity enough to solve for several frames at once.
	heavyLoss = 0.3
)

// lossControl estimates the loss that is not due to congestion.
type lossControl struct {
	packets, lost, bursts float64 // sums that fade
	protecting            bool
	protected             int // packets, since protection began
}

func (l *lossControl) update(report Report) {
	keep := lossMemory / (lossMemory + float64(report.Packets))
	l.packets = l.packets*keep + float64(report.Packets)
	l.lost = max(l.lost*keep+float64(report.Lost-report.Late), 0)
	l.bursts = min(l.bursts*keep+float64(report.Bursts), l.lost)
	if l.protecting {
		l.protected += report.Packets
		l.protecting = l.lost > unprotectBelow*l.packets
	} else {
		l.protected = 0
		l.protecting = l.lost > max(protectAbove*l.packets, 1)
	}
}

// protect fills in the parity that suits the loss and the length of the plan's packets.
func (l *lossControl) protect(plan *Plan) {
	rate, rateAfterLoss := l.lost/l.packets, 1-l.bursts/l.lost
	switch {
	case !l.protecting:
	case plan.ExtraFrames == maxExtraFrames:
		plan.Parity, plan.Spread = 1, 0b111 // waiting for a second packet would take too long
	case plan.ExtraFrames == 0 && (l.protected < settlingPackets || rate > heavyLoss && rateAfterLoss < rate/2):
		// The receiver makes room for parity in pauses, and until then only the next packet is in time.
		// That packet is also the best place when losses are many, and each comes alone.
		plan.Parity, plan.Spread, plan.Window = 1, 0b1, 4
	case rateAfterLoss > rate+burstiness:
		// Parity that lands within a burst is lost with it, so send all of it last.
		plan.Parity, plan.Spread = 1, [...]uint8{lateCopy, 0b1100}[plan.ExtraFrames]
	default:
		plan.Parity, plan.Spread = 0.15+2.35*math.Sqrt(min(rate, 0.4)), 0b1111 // fitted to speech quality at 32 kbit/s
	}
}
