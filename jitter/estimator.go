package jitter

import "time"

const (
	// quantile is the share of frames that must be in time. NetEQ's 0.95 would
	// leave a loss that is plain to hear.
	quantile = 0.998
	// calmShare is the part of that delay which recent frames must stay within for it to be dropped.
	calmShare = 0.65
	// memoryFrames is the memory of the histogram: 30 s of speech.
	memoryFrames = 1500
	binWidth     = 5 * time.Millisecond

	// Recent transit times are kept as the extremes of a few periods. A period is a
	// second of speech, or longer in a pause, when few frames come.
	periods      = 5
	periodFrames = 50
	periodLimit  = 5 * time.Second
)

// An estimator follows transit time: a frame's arrival less its place in the
// stream, which is its delay plus an unknown constant. Measuring against the
// recent minimum takes that constant out, and clock drift with it.
type estimator struct {
	histogram [maxDelay/binWidth + 1]float32
	total     float32
	weight    float32 // of the next frame; it grows, so that older ones fade
	spread    time.Duration

	recent      [periods]period // the newest first
	frames      int             // in the newest period
	periodStart time.Duration
}

type period struct{ least, most time.Duration }

// stale reports whether no transit time is recent enough to go by.
func (e *estimator) stale(now time.Duration) bool {
	return e.weight == 0 || now-e.periodStart > periods*periodLimit
}

func (e *estimator) add(now, transit time.Duration) {
	switch {
	case e.stale(now):
		for i := range e.recent {
			e.recent[i] = period{transit, transit}
		}
		e.weight, e.frames, e.periodStart = max(e.weight, 1), 0, now
	case e.frames >= periodFrames || now-e.periodStart > periodLimit:
		e.forgetIfCalm()
		copy(e.recent[1:], e.recent[:])
		e.recent[0], e.frames, e.periodStart = period{transit, transit}, 0, now
		e.rescale()
	}
	e.frames++
	e.recent[0] = period{min(e.recent[0].least, transit), max(e.recent[0].most, transit)}

	delay := transit - e.extremes().least
	e.histogram[binOf(delay)] += e.weight
	e.total += e.weight
	e.weight *= 1 + 1.0/memoryFrames
	if delay > e.spread || e.frames == 1 {
		e.findQuantile()
	}
}

func binOf(delay time.Duration) int { return int((min(delay, maxDelay) + binWidth - 1) / binWidth) }

// forgetIfCalm overrules the histogram, which is slow to forget, once the link has
// been much calmer for all the recent periods.
func (e *estimator) forgetIfCalm() {
	recent := e.extremes()
	spread := recent.most - recent.least
	if float64(spread) > calmShare*float64(e.spread) {
		return
	}
	clear(e.histogram[binOf(spread)+1:])
}

func (e *estimator) rescale() {
	e.total = 0
	for i, count := range e.histogram {
		if count /= e.weight; count < 1e-6 {
			count = 0 // denormal numbers are slow
		}
		e.histogram[i] = count
		e.total += count
	}
	e.weight = 1
}

func (e *estimator) findQuantile() {
	bin, late := len(e.histogram)-1, float32(0)
	for ; bin > 0; bin-- {
		if late += e.histogram[bin]; late > (1-quantile)*e.total {
			break
		}
	}
	e.spread = time.Duration(bin) * binWidth
}

func (e *estimator) extremes() period {
	all := e.recent[0]
	for _, p := range e.recent[1:] {
		all = period{min(all.least, p.least), max(all.most, p.most)}
	}
	return all
}

// estimate returns the transit of the quickest frames, and how much longer the
// slow ones take.
func (e *estimator) estimate() (quickest, spread time.Duration) { return e.extremes().least, e.spread }
