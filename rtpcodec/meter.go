package rtpcodec

import (
	"slices"
	"time"
)

const (
	// A stream has restarted if its sequence or its clock jumps further than this.
	maxSequenceAhead  = 3000
	maxSequenceBehind = 200
	maxClockJump      = 10 * time.Second

	// seenPackets is the span of sequence numbers in which duplicates are recognised.
	seenPackets = 64
	// maxReordering is the most packets that a late one is waited for before it counts as lost.
	maxReordering = 24

	// baseEpoch is half the memory for the delay of the empty link. It must outlast
	// any queue, yet follow a change of route.
	baseEpoch = 8 * time.Second
	// standingTime is how long delay must last to be a queue, and not a hiccup.
	standingTime = 60 * time.Millisecond
	// It must also last for one more packet for each jitterPerSample of jitter.
	jitterPerSample = 12 * time.Millisecond
	// noticeableQueue is where the receiver starts to report often.
	noticeableQueue = 20 * time.Millisecond

	cleanInterval  = time.Second
	lossInterval   = 200 * time.Millisecond
	queuedInterval = 100 * time.Millisecond
	// watchTime is how long after a queue reports stay frequent, to show the link recover.
	watchTime = 10 * time.Second
)

// LinkStats counts what a stream's link has delivered.
type LinkStats struct {
	Packets      int64 // received, without duplicates
	PacketsLost  int64
	PayloadBytes int64
	WireBytes    int64 // PayloadBytes with each packet's PacketOverhead
}

// A meter measures loss from sequence numbers, and queueing from timestamps.
type meter struct {
	started bool
	ssrc    uint32
	losses  lossMeter
	delays  delayMeter

	total       LinkStats
	next        Report
	lastArrival time.Duration
	spanStart   time.Duration // the last arrival before the last report
	reportedAt  time.Duration
	watchUntil  time.Duration
}

// add reports whether a packet is not a duplicate, and whether it starts a new stream.
func (m *meter) add(now time.Duration, packet Packet) (fresh, restarted bool) {
	padding := len(packet.Payload) == 0 // its timestamp means nothing
	ahead := int(int16(packet.Sequence - m.losses.highest))
	restarted = !m.started || packet.SSRC != m.ssrc || ahead > maxSequenceAhead || ahead < -maxSequenceBehind ||
		!padding && m.delays.jumped(now, packet.Timestamp)
	if restarted {
		*m = meter{started: true, ssrc: packet.SSRC, total: m.total, spanStart: now, reportedAt: now}
		m.losses = lossMeter{highest: packet.Sequence - 1, judged: packet.Sequence - 1}
	}
	lostBefore := m.next.Lost - m.next.Late
	if !m.losses.add(packet.Sequence, &m.next) {
		return false, restarted
	}
	if !padding {
		m.delays.add(now, packet.Timestamp)
	}
	m.lastArrival = now
	m.next.WireBytes += len(packet.Payload) + PacketOverhead
	m.total.Packets++
	m.total.PacketsLost = max(m.total.PacketsLost+int64(m.next.Lost-m.next.Late-lostBefore), 0)
	m.total.PayloadBytes += int64(len(packet.Payload))
	m.total.WireBytes += int64(len(packet.Payload) + PacketOverhead)
	return true, restarted
}

func (m *meter) report(now time.Duration) (Report, bool) {
	interval := cleanInterval
	switch {
	case m.delays.queue > noticeableQueue+m.delays.jitter:
		interval, m.watchUntil = queuedInterval, now+watchTime
	case m.next.Lost > 0 || now < m.watchUntil:
		interval = lossInterval
	}
	if m.next.WireBytes == 0 || now-m.reportedAt < interval {
		return Report{}, false
	}
	report := m.next
	report.Span, report.Queue, report.Jitter = m.lastArrival-m.spanStart, m.delays.queue, m.delays.jitter
	m.next, m.spanStart, m.reportedAt = Report{}, m.lastArrival, now
	return report, true
}

// A lossMeter judges each sequence number once, as late as the link's reordering requires.
type lossMeter struct {
	highest, judged uint16
	seen            uint64 // bit n stands for highest-n
	patience        int    // packets
	inBurst         bool
}

func (l *lossMeter) add(sequence uint16, report *Report) (fresh bool) {
	if behind := int(int16(l.highest - sequence)); behind >= 0 {
		if behind >= seenPackets || l.seen>>behind&1 == 1 {
			return false
		}
		l.seen |= 1 << behind
		if int16(l.judged-sequence) >= 0 {
			report.Late++
		}
		l.patience = min(max(l.patience, behind+1), maxReordering)
		return true
	}
	for int(sequence-l.judged) > l.patience {
		l.judged++
		behind := int16(l.highest - l.judged)
		lost := l.judged != sequence && (behind < 0 || l.seen>>behind&1 == 0)
		report.Packets++
		if lost {
			report.Lost++
			if !l.inBurst {
				report.Bursts++
			}
		}
		l.inBurst = lost
	}
	l.seen = l.seen<<(sequence-l.highest) | 1
	l.highest = sequence
	return true
}

// A delayMeter follows transit time: arrival less the time of sending, which is
// the one-way delay plus an unknown constant.
type delayMeter struct {
	count      int
	timestamp  uint32
	sent       time.Duration
	recent     [16]struct{ arrival, transit time.Duration }
	base       [2]time.Duration // the least transit in this epoch and in the last
	epochStart time.Duration

	queue, jitter time.Duration
}

func (d *delayMeter) jumped(now time.Duration, timestamp uint32) bool {
	if d.count == 0 {
		return false
	}
	last := d.recent[(d.count-1)%len(d.recent)]
	return (now - last.arrival - elapsed(d.timestamp, timestamp)).Abs() > maxClockJump
}

func (d *delayMeter) add(now time.Duration, timestamp uint32) {
	d.sent += elapsed(d.timestamp, timestamp)
	d.timestamp = timestamp
	transit := now - d.sent
	if d.count == 0 {
		d.base, d.epochStart = [2]time.Duration{transit, transit}, now
	} else {
		// Only falls count as jitter, because a growing queue makes rises.
		fall := max(d.recent[(d.count-1)%len(d.recent)].transit-transit, 0)
		d.jitter += (2*fall - d.jitter) / time.Duration(min(d.count, 32))
	}
	if now-d.epochStart > baseEpoch {
		d.base, d.epochStart = [2]time.Duration{transit, d.base[0]}, now
	}
	d.base[0] = min(d.base[0], transit)

	standing := transit
	for back := 1; back <= min(d.count, len(d.recent)); back++ {
		earlier := d.recent[(d.count-back)%len(d.recent)]
		standing = min(standing, earlier.transit)
		if now-earlier.arrival >= standingTime+2*d.jitter && time.Duration(back)*jitterPerSample > d.jitter {
			break
		}
	}
	d.queue = max(standing-slices.Min(d.base[:]), 0)
	slot := &d.recent[d.count%len(d.recent)]
	slot.arrival, slot.transit = now, transit
	d.count++
}
