package rtpcodec

import "time"

const (
	// suspectLoss, over suspectPackets, is more than links lose by themselves.
	suspectPackets = 160
	suspectLoss    = 0.36
	// While cheapKbps arrive, a trial costs only the top layers, so less loss is worth one.
	cheapKbps, cheapLoss = 62, 0.15
	trialPackets         = 60
	// A trial succeeds if the loss falls to curedShare of what it was.
	curedShare = 0.25
	// trialRest is the time before a trial that failed is made again.
	trialRest = 5 * time.Minute
)

// A policerTest finds a limit that drops packets and shows no queue. On heavy loss
// it tries sending only as much as arrives, and keeps to that while it cures the loss.
type policerTest struct {
	sum       Report
	onTrial   bool
	lossWas   float64 // before the last trial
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
	if p.sum.Packets < trialPackets || !p.onTrial && p.sum.Packets < suspectPackets || p.sum.Span <= 0 {
		return false
	}
	loss, arrivingKbps := float64(p.sum.Lost)/float64(p.sum.Packets), float64(p.sum.WireBytes)/bytesIn(p.sum.Span, 1)
	heavy := loss > suspectLoss || loss > cheapLoss && arrivingKbps > cheapKbps
	// A policer drops evenly. Long runs are outages, which end by themselves and would pass the trial.
	scattered := float64(p.sum.Bursts) > 0.85*float64(p.sum.Lost)*(1-loss)
	switch cures := loss < curedShare*p.lossWas; {
	case p.onTrial && cures:
		p.onTrial, p.limit, cured = false, rate.capacity, true
	case p.onTrial:
		p.onTrial, rate.capacity, p.restUntil = false, p.limitWas, now+trialRest
	case p.limit > 0 && !cures: // the loss had only paused, or the limit has fallen
		p.limit, rate.capacity = 0, p.limitWas
	case heavy && scattered && now >= p.restUntil:
		p.onTrial, p.lossWas, p.limitWas = true, loss, rate.capacity
		rate.hold(now, arrivingKbps)
	}
	p.sum = Report{}
	return cured
}
