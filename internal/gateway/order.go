package gateway

import (
	"slices"
	"time"
)

const (
	// A missing packet is waited for as long as the latest so far has needed, within these bounds.
	minPatience = 25 * time.Millisecond
	maxPatience = 200 * time.Millisecond
	// maxHeld leaves most of the inbox free for the packet that is missing.
	maxHeld = inboxPackets / 3

	// A sender has restarted if its sequence jumps further than this, or goes back at all after restartSilence.
	maxAhead       = 3000
	maxBehind      = 200
	restartSilence = 500 * time.Millisecond
)

// A sorter puts a talker's packets in order. It is no playout buffer: a packet in
// its turn goes on at once, and the jitter is left to the listeners' own buffers.
type sorter struct {
	recycle func(*arrival)

	started  bool
	ssrc     uint32
	next     uint16
	held     []*arrival // in order
	heardAt  time.Duration
	patience time.Duration

	// The last gap that was given up on.
	gapStart, gapLength uint16
	gapSeenAt           time.Duration
}

// push takes a packet, and reports whether it starts a new stream.
func (s *sorter) push(a *arrival) (restarted bool) {
	ahead := int(int16(a.Sequence - s.next))
	restarted = !s.started || a.SSRC != s.ssrc || ahead > maxAhead || ahead < -maxBehind ||
		ahead < 0 && a.at-s.heardAt > restartSilence
	if restarted {
		for _, old := range s.held {
			s.recycle(old)
		}
		*s = sorter{recycle: s.recycle, started: true, ssrc: a.SSRC, next: a.Sequence, held: s.held[:0], patience: minPatience}
		ahead = 0
	}
	i, duplicate := slices.BinarySearchFunc(s.held, ahead, func(h *arrival, ahead int) int { return int(h.Sequence-s.next) - ahead })
	if ahead >= 0 && !duplicate {
		s.held, s.heardAt = slices.Insert(s.held, i, a), a.at
		return restarted
	}
	if a.Sequence-s.gapStart < s.gapLength {
		s.patience = min(max(s.patience, a.at-s.gapSeenAt+minPatience), maxPatience)
	}
	s.recycle(a)
	return false
}

// due is when pop will give up on a missing packet, if one is missing.
func (s *sorter) due() (at time.Duration, waiting bool) {
	if len(s.held) == 0 {
		return 0, false
	}
	at = s.held[0].at
	for _, a := range s.held {
		at = min(at, a.at)
	}
	return at + s.patience, true
}

// pop returns the next packet, or nil, and how many were lost before it.
func (s *sorter) pop(now time.Duration) (a *arrival, lost int) {
	due, waiting := s.due()
	if !waiting {
		return nil, 0
	}
	a = s.held[0]
	if gap := a.Sequence - s.next; gap > 0 {
		if now < due && len(s.held) < maxHeld {
			return nil, 0
		}
		s.gapStart, s.gapLength, s.gapSeenAt, lost = s.next, gap, due-s.patience, int(gap)
	}
	s.held, s.next = slices.Delete(s.held, 0, 1), a.Sequence+1
	return a, lost
}
