// Package link is a seeded model of a network path, in virtual or real time.
//
// A packet first meets loss, then a bottleneck with a drop-tail queue, and then
// delay and jitter, which may reorder it. It may also arrive twice.
package link

import (
	"errors"
	"iter"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/klms-voice/klms/rtpcodec"
)

const (
	// QueueLength is the longest that a packet waits at the bottleneck.
	QueueLength = 200 * time.Millisecond
	// maxInFlight bounds the memory of a link that nobody reads; beyond it packets are dropped.
	maxInFlight = 4096
)

// A Config describes a link. The zero value is a perfect one.
type Config struct {
	Loss      float64       // share of the packets lost, from 0 to 1
	Burst     float64       // mean length of a run of losses; 1 or less makes them independent
	Pattern   string        // repeats, with '1' for each packet lost and '0' for each kept
	Kbps      float64       // the bottleneck, on IP bytes; 0 for none
	Delay     time.Duration // added to every packet
	Jitter    time.Duration // the most that is added at random, uniformly
	Duplicate float64       // share of the packets that arrive twice
	Seed      uint64
}

// Check reports a value that no link could have.
func (c Config) Check() error {
	switch {
	case !(c.Loss >= 0 && c.Loss <= 1):
		return errors.New("loss must be from 0 to 100 percent")
	case !(c.Burst >= 0 && c.Burst <= 1e6):
		return errors.New("the burst length must be 1 or more packets")
	case !(c.Kbps == 0 || c.Kbps >= 1):
		return errors.New("the link's rate must be 1 kbit/s or more")
	case c.Delay < 0 || c.Jitter < 0 || c.Delay > time.Minute || c.Jitter > time.Minute:
		return errors.New("delay and jitter must be from 0 to 1 minute")
	}
	return nil
}

// Stats counts the packets that were put on a link.
type Stats struct {
	Sent         int64
	PayloadBytes int64 // in those
	Lost         int64 // for any reason
	Overflowed   int64 // of those, at the bottleneck
}

// A Link carries packets one way.
type Link struct {
	config   Config
	random   *rand.Rand
	losing   bool
	freeAt   time.Duration // when the bottleneck will have sent its queue
	inFlight []flight      // in order of arrival
	spare    [][]byte
	stats    Stats
}

type flight struct {
	arrival time.Duration
	packet  rtpcodec.Packet
}

// New returns an empty link.
func New(config Config) *Link {
	return &Link{config: config, random: rand.New(rand.NewPCG(config.Seed, 0))}
}

// Set changes the link for the packets still to be sent. It keeps the first seed.
func (l *Link) Set(config Config) { l.config = config }

// Stats returns the counts since the start.
func (l *Link) Stats() Stats { return l.stats }

// Queue is how long a packet sent now would wait at the bottleneck.
func (l *Link) Queue(now time.Duration) time.Duration { return max(l.freeAt-now, 0) }

// Send puts a copy of a packet on the link.
func (l *Link) Send(now time.Duration, packet rtpcodec.Packet) {
	lost := l.lose()
	l.stats.Sent++
	l.stats.PayloadBytes += int64(len(packet.Payload))
	if lost || len(l.inFlight) >= maxInFlight {
		l.stats.Lost++
		return
	}
	if l.config.Kbps > 0 {
		if l.Queue(now) > QueueLength {
			l.stats.Lost++
			l.stats.Overflowed++
			return
		}
		bits := 8 * float64(len(packet.Payload)+rtpcodec.PacketOverhead)
		l.freeAt = max(l.freeAt, now) + time.Duration(bits/l.config.Kbps*float64(time.Millisecond))
		now = l.freeAt
	}
	l.launch(now, packet)
	if l.config.Duplicate > 0 && l.random.Float64() < l.config.Duplicate {
		l.launch(now, packet)
	}
}

// lose draws from Gilbert's two-state model, in which runs of loss have geometric lengths.
func (l *Link) lose() bool {
	c := &l.config
	chance := c.Loss
	if c.Burst > 1 && c.Loss < 1 {
		// At very high loss, runs must be longer than asked to leave a packet between them.
		ending := min(1/c.Burst, (1-c.Loss)/c.Loss)
		if chance = ending * c.Loss / (1 - c.Loss); l.losing {
			chance = 1 - ending
		}
	}
	l.losing = c.Loss > 0 && l.random.Float64() < chance
	return l.losing || c.Pattern != "" && c.Pattern[l.stats.Sent%int64(len(c.Pattern))] == '1'
}

func (l *Link) launch(now time.Duration, packet rtpcodec.Packet) {
	arrival := now + l.config.Delay
	if l.config.Jitter > 0 {
		arrival += time.Duration(l.random.Int64N(int64(l.config.Jitter)))
	}
	var buf []byte
	if last := len(l.spare) - 1; last >= 0 {
		buf, l.spare = l.spare[last], l.spare[:last]
	}
	packet.Payload = append(buf[:0], packet.Payload...)
	i := len(l.inFlight)
	for i > 0 && l.inFlight[i-1].arrival > arrival {
		i--
	}
	l.inFlight = slices.Insert(l.inFlight, i, flight{arrival, packet})
}

// Arrivals takes off the link each packet that has arrived by now, with the time
// at which it did. A payload is valid until the next Send.
func (l *Link) Arrivals(now time.Duration) iter.Seq2[time.Duration, rtpcodec.Packet] {
	return func(yield func(time.Duration, rtpcodec.Packet) bool) {
		for len(l.inFlight) > 0 && l.inFlight[0].arrival <= now {
			first := l.inFlight[0]
			l.inFlight = slices.Delete(l.inFlight, 0, 1)
			l.spare = append(l.spare, first.packet.Payload)
			if !yield(first.arrival, first.packet) {
				return
			}
		}
	}
}
