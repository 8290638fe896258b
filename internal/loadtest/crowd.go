package loadtest

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/klms-voice/klms/client"
)

const (
	joinsAtOnce = 16
	joinTimeout = 30 * time.Second
)

// A member is a client, from before it has joined.
type member struct {
	*client.Client
	options client.Options
}

// A crowd is all the clients of a test.
type crowd struct {
	epoch   time.Time
	members []*member
	talkers []*talker
	cohorts []*cohort
	// byKey is filled in before anyone listens, and then only read. IDs differ between a cluster's nodes.
	byKey map[string]*talker

	talkerLag, listenerLag lagMeter
}

type talker struct {
	member
	captured captures
}

func newCrowd(s Scenario) *crowd {
	c := &crowd{epoch: time.Now(), byKey: map[string]*talker{}}
	for i := range s.Talkers {
		t := &talker{}
		t.options = client.Options{
			Name: fmt.Sprint("Talker ", i+1), NoDTX: s.NoDTX, NoDecode: true, NoReconnect: true,
			OnCapture: func(number uint8, at time.Time) {
				t.captured[number].Store(int64(at.Sub(c.epoch)))
				c.talkerLag.note(time.Since(at))
			},
		}
		c.talkers, c.members = append(c.talkers, t), append(c.members, &t.member)
	}
	for _, share := range s.shares() {
		if share.listeners > 0 {
			c.addCohort(share, s)
		}
	}
	return c
}

func (c *crowd) addCohort(share share, s Scenario) {
	group := &cohort{Group: share.Group, pending: share.Changes}
	for i := range share.listeners {
		number := len(c.members) - len(c.talkers) + 1
		l := &listener{seed: s.Seed*maxClients + uint64(number)}
		l.options = client.Options{
			Name: fmt.Sprint("Listener ", number), NoDecode: i >= s.Decode, NoReconnect: true, Downlink: share.config(l.seed),
			OnPlay: func(id uint16, frame uint8, at time.Time) {
				who, _ := l.Participant(id)
				if t := c.byKey[who.Key]; t != nil { // strangers may be talking too
					group.meter.add(at.Sub(c.epoch) - time.Duration(t.captured[frame].Load()) + framingDelay)
				}
			},
		}
		if i < s.Decode {
			l.ear = newEar(s.Duration, i == 0)
		}
		group.listeners, c.members = append(group.listeners, l), append(c.members, &l.member)
	}
	c.cohorts = append(c.cohorts, group)
}

// join connects everyone, and calls progress with the number that have joined.
func (c *crowd) join(ctx context.Context, url string, progress func(joined int)) error {
	joins, joining := errgroup.WithContext(ctx)
	joins.SetLimit(joinsAtOnce)
	var mu sync.Mutex
	joined := 0
	for _, m := range c.members {
		if joining.Err() != nil {
			break
		}
		joins.Go(func() (err error) {
			ctx, cancel := context.WithTimeout(joining, joinTimeout)
			defer cancel()
			if m.Client, err = client.Dial(ctx, url, m.options); err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			joined++
			progress(joined)
			return nil
		})
	}
	if err := joins.Wait(); err != nil {
		return fmt.Errorf("with %d of %d clients joined: %w", joined, len(c.members), err)
	} else if ctx.Err() != nil {
		return ctx.Err()
	}
	for _, t := range c.talkers {
		self, _ := t.Participant(t.ID())
		c.byKey[self.Key] = t
	}
	return nil
}

// dropped counts the clients whose call has ended, and gives one's reason.
func (c *crowd) dropped() (count int, cause error) {
	for _, m := range c.members {
		if err := m.Err(); err != nil {
			count, cause = count+1, err
		}
	}
	return count, cause
}

func (c *crowd) leave() {
	var leaving sync.WaitGroup
	for _, m := range c.members {
		if m.Client != nil {
			leaving.Go(m.Close)
		}
	}
	leaving.Wait()
}
