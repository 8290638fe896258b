package rtpcodec

import "time"

// A Controller makes the plan for one link from its receiver's reports. The
// zero value assumes a perfect link until it hears otherwise.
//
// Delay tells the two kinds of trouble apart. A standing queue means that the
// link is full, and then the rate at which bytes arrive is its capacity. Loss
// with no queue is the link's own, and calls for parity instead of a lower rate.
type Controller struct {
	rate    rateControl
	loss    lossControl
	policer policerTest
	plan    Plan
}

// Update takes a report on its arrival, and returns the plan from now on.
func (c *Controller) Update(now time.Duration, report Report) Plan {
	c.rate.update(now, report)
	if !c.rate.congestedLately(now) {
		c.loss.update(report)
		if c.policer.update(now, report, &c.rate) {
			c.loss = lossControl{}
		}
	}
	c.plan.LinkKbps = c.rate.kbps()
	c.plan.ExtraFrames = extraFrames(c.plan.LinkKbps, c.plan.ExtraFrames)
	c.plan.Parity, c.plan.Spread = c.loss.protection(c.plan.ExtraFrames)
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
	// burstyRun is the mean run of losses, against that of random loss, at which loss is bursty.
	burstyRun = 1.6
)

// lossControl estimates the loss that is not due to congestion.
type lossControl struct {
	packets, lost, bursts float64 // sums that fade
	protecting            bool
}

func (l *lossControl) update(report Report) {
	keep := lossMemory / (lossMemory + float64(report.Packets))
	l.packets = l.packets*keep + float64(report.Packets)
	l.lost = max(l.lost*keep+float64(report.Lost-report.Late), 0)
	l.bursts = min(l.bursts*keep+float64(report.Bursts), l.lost)
	if l.protecting {
		l.protecting = l.lost > unprotectBelow*l.packets
	} else {
		l.protecting = l.lost > max(protectAbove*l.packets, 1)
	}
}

func (l *lossControl) protection(extraFrames int) (parity float64, spread uint8) {
	if !l.protecting {
		return 0, 0
	}
	if extraFrames == maxExtraFrames {
		return 1, 0b111 // waiting for a second packet would take too long
	}
	rate := l.lost / l.packets
	if l.lost*(1-rate) > burstyRun*l.bursts {
		// Parity that lands within a burst is lost with it, so send all of it last.
		return 1, [...]uint8{0b1000, 0b1100}[extraFrames]
	}
	return min(0.55+6*rate, 1.5), 0b1111 // fitted to speech quality at 32 kbit/s
}
