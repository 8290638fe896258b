//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/testframes"
)

const (
	joinsAtOnce = 100
	joinTimeout = 2 * time.Minute
	warmUp      = 50 // frames
	// coolDown is how many frames follow the measured ones. A frame later than that is lost.
	coolDown = 10
	delayBin = 50 * time.Microsecond
)

// A system is a server and its client.
type system struct {
	name      string
	newServer func() (http.Handler, error)
	// join returns once media can flow. heard is told of each frame on its arrival.
	join func(ctx context.Context, address string, seat seat, heard func(talker int, number uint8)) (client, error)
}

// A seat is a place in a room. The first seats are the talkers', who join first and in order.
type seat struct{ room, index, talkers int }

type client interface {
	send(number int, frame []byte) error
	port() int
	close()
}

type result struct {
	microsPerFrame, corePercent, lostPercent, leaderMs, othersMs, kibEach, joinSeconds float64
}

func (r *result) fields() []*float64 {
	return []*float64{&r.microsPerFrame, &r.corePercent, &r.lostPercent, &r.leaderMs, &r.othersMs, &r.kibEach, &r.joinSeconds}
}

// A talker sends a frame every 20 ms, at a phase of its own.
type talker struct {
	client
	phase  time.Duration
	sentAt [256]atomic.Int64 // by frame number; 0 for one that is not measured
	delays [coolDown * codec.FrameDuration / delayBin]atomic.Int32
}

type crowd struct {
	scenario
	epoch   time.Time // on the wall clock, which the kernel stamps packets by
	clients []client
	sockets []atomic.Int32 // each client's
	voices  []*talker
}

func measure(system system, s scenario, duration time.Duration) (r result, err error) {
	server, err := start(system, s.oneCore)
	if err != nil {
		return r, err
	}
	c := &crowd{scenario: s, epoch: time.Now().Round(0), clients: make([]client, s.rooms*s.members), sockets: make([]atomic.Int32, s.rooms*s.members)}
	defer func() { err = errors.Join(err, server.stop(), c.leave()) }()
	empty, err := server.usage()
	if err != nil {
		return r, err
	}
	joining := time.Now()
	if err := c.join(system, empty.Address); err != nil {
		return r, fmt.Errorf("joining %s: %w", system.name, err)
	}
	r.joinSeconds = time.Since(joining).Seconds()
	sockets, err := udpSockets()
	if err != nil {
		return r, err
	}
	for i, client := range c.clients {
		c.sockets[i].Store(int32(sockets[client.port()]))
	}

	frames := max(int(duration/codec.FrameDuration), 1)
	before, after, err := c.talk(server, frames)
	if err != nil {
		return r, err
	}
	cpu := after.CPU - before.CPU
	delivered, delays := c.deliveries()
	r.microsPerFrame = float64(cpu.Microseconds()) / float64(delivered)
	r.corePercent = 100 * float64(cpu) / float64(time.Duration(frames)*codec.FrameDuration)
	r.lostPercent = 100 - 100*float64(delivered)/float64(frames*len(c.voices)*(s.members-1))
	r.leaderMs, r.othersMs = delays[0].Seconds()*1000, delays[len(delays)-1].Seconds()*1000
	r.kibEach = float64(after.KiB-empty.KiB) / float64(len(c.clients))
	return r, nil
}

func (c *crowd) join(system system, address string) error {
	ctx, cancel := context.WithTimeout(context.Background(), joinTimeout)
	defer cancel()
	phases := rand.New(rand.NewPCG(1, 1))
	for range c.rooms * c.talkers {
		c.voices = append(c.voices, &talker{phase: time.Duration(phases.Int64N(int64(codec.FrameDuration)))})
	}
	var group errgroup.Group
	group.SetLimit(joinsAtOnce)
	for index := range c.members {
		for room := range c.rooms {
			voices := c.voices[room*c.talkers:]
			socket := &c.sockets[room*c.members+index]
			heard := func(talker int, number uint8) {
				voices[talker].arrive(lastArrival(int(socket.Load())).Sub(c.epoch), number)
			}
			group.Go(func() error {
				joined, err := system.join(ctx, address, seat{room, index, c.talkers}, heard)
				if c.clients[room*c.members+index] = joined; index < c.talkers {
					voices[index].client = joined
				}
				return err
			})
		}
		if index < c.talkers || index == c.members-1 {
			if err := group.Wait(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *crowd) leave() error {
	var group errgroup.Group
	for _, client := range c.clients {
		if client != nil {
			group.Go(func() error { client.close(); return nil })
		}
	}
	return group.Wait()
}

// talk returns the server's usage before and after the measured frames.
func (c *crowd) talk(server *process, frames int) (before, after usage, err error) {
	voices := slices.SortedFunc(slices.Values(c.voices), func(a, b *talker) int { return int(a.phase - b.phase) })
	began := time.Now()
	for number := 0; number < warmUp+frames+coolDown && err == nil; number++ {
		switch number {
		case warmUp:
			before, err = server.usage()
		case warmUp + frames:
			after, err = server.usage()
		}
		for _, t := range voices {
			time.Sleep(time.Duration(number)*codec.FrameDuration + t.phase - time.Since(began))
			var sentAt time.Duration
			if number >= warmUp && number < warmUp+frames {
				sentAt = time.Since(c.epoch)
			}
			t.sentAt[uint8(number)].Store(int64(sentAt))
			err = errors.Join(err, t.send(number, testframes.Speech(number)))
		}
	}
	return before, after, err
}

func (t *talker) arrive(now time.Duration, number uint8) {
	sentAt := time.Duration(t.sentAt[number].Load())
	if bin := int((now - sentAt) / delayBin); sentAt > 0 && bin >= 0 && bin < len(t.delays) {
		t.delays[bin].Add(1)
	}
}

// deliveries counts the frames that arrived, and sorts the talkers' 99th percentiles of delay.
func (c *crowd) deliveries() (total int, delays []time.Duration) {
	for _, t := range c.voices {
		counts := make([]int, len(t.delays)) // cumulative
		sum := 0
		for bin := range counts {
			sum += int(t.delays[bin].Load())
			counts[bin] = sum
		}
		bin, _ := slices.BinarySearch(counts, sum-sum/100)
		total, delays = total+sum, append(delays, time.Duration(bin+1)*delayBin)
	}
	slices.Sort(delays)
	return total, delays
}
