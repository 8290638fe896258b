package rtpcodec

import "time"

const (
	// suspectLoss, over suspectPackets, is more than links lose by themselves.
	suspectPackets = 160
	suspectLoss    = 0.36
	trialPackets   = 60
	// A trial succeeds if the loss falls to curedShare of what it was.
	curedShare = 0.25
	// trialRest is the time before a trial that failed is made again.
	trialRest = 5 * time.Minute
)

// A policerTest finds a limit that drops packets and shows no queue. On very heavy
// loss it tries sending only as much as arrives, and keeps to that if the loss ends.
type policerTest struct {
	sum       Report
	lossWas   float64 // before the trial, or 0 if none is on
	limitWas  float64
	restUntil time.Duration
	limit     float64 // kbit/s, once found
}

// update reports whether the loss so far has turned out to be the sender's own doing.
func (p *policerTest) update(now time.Duration, report Report, rate *rateControl) (cured bool) {
	if rate.capacity == 0 || rate.capacity > 2*p.limit {
		p.limit = 0 // it has been lifted
	} else if rate.capacity > p.limit && report.Lost > 0 {
		rate.hold(now, p.limit)
		return true
	}
	p.sum.Packets += report.Packets
	p.sum.Lost += report.Lost - report.Late
	p.sum.Bursts += report.Bursts
	p.sum.WireBytes += report.WireBytes
	p.sum.Span += report.Span
	if p.sum.Packets < trialPackets || p.lossWas == 0 && p.sum.Packets < suspectPackets || p.sum.Span <= 0 {
		return false
	}
	loss := float64(p.sum.Lost) / float64(p.sum.Packets)
	// A policer drops evenly. Long runs are outages, which end by themselves and would pass the trial.
	scattered := float64(p.sum.Bursts) > 0.85*float64(p.sum.Lost)*(1-loss)
	switch {
	case p.lossWas > 0:
		if cured = loss < curedShare*p.lossWas; cured {
			p.limit = rate.capacity
		} else {
			rate.capacity, p.restUntil = p.limitWas, now+trialRest
		}
		p.lossWas = 0
	case loss > suspectLoss && now >= p.restUntil && scattered:
		p.lossWas, p.limitWas = loss, rate.capacity
		rate.hold(now, float64(p.sum.WireBytes)/bytesIn(p.sum.Span, 1))
	}
	p.sum = Report{}
	return cured
}
