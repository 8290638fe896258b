// Package loadtest fills a room with real WebRTC clients, impairs some of their
// links, and reports what each kind of listener heard.
package loadtest

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/klms-voice/klms/internal/link"
)

const (
	maxClients  = 5000 // as many as a room holds
	maxDuration = 24 * time.Hour
	// maxJitter keeps delays within the 5.12 s after which frame numbers wrap.
	maxJitter = 2 * time.Second
	// cleanGroup names the listeners that no group takes.
	cleanGroup = "clean"
)

// A Scenario describes a test.
type Scenario struct {
	Talkers   int
	Listeners int
	Duration  time.Duration
	NoDTX     bool
	Seed      uint64
	// Decode is how many listeners of each group run the codec.
	Decode int
	Groups []Group
	Thresholds
}

// A Group is a share of the listeners, each with its own link of one kind.
type Group struct {
	Name    string
	Percent float64
	Link
	Changes []Change
}

// A Change replaces a group's link during the test.
type Change struct {
	At time.Duration
	Link
}

// A Link is a listener's downlink. The zero value is a clean one.
type Link struct {
	LossPercent float64
	Burst       float64
	Jitter      time.Duration
	Kbps        float64
}

// Check reports what is wrong with values that Flags accepts one by one.
func (s *Scenario) Check() error {
	switch {
	case s.Talkers > maxClients-s.Listeners:
		return fmt.Errorf("a room holds at most %d talkers and listeners", maxClients)
	case s.Duration < 100*time.Millisecond || s.Duration > maxDuration:
		return fmt.Errorf("the duration must be from 100ms to %v", maxDuration)
	}
	if err := s.checkGroups(); err != nil {
		return err
	}
	if s.MaxCleanConcealed != nil && s.shares()[0].listeners == 0 {
		return errors.New("max-clean-concealed needs some listeners with a clean link")
	}
	return nil
}

func (s *Scenario) checkGroups() error {
	names, total := map[string]bool{cleanGroup: true, "": true}, 0.0
	for _, g := range s.Groups {
		if names[g.Name] {
			return fmt.Errorf("each group needs a name of its own, other than %q", cleanGroup)
		}
		names[g.Name] = true
		if total += g.Percent; !(g.Percent > 0 && total <= 100+roundingSlack) {
			return fmt.Errorf("group %q: each percent must be above 0, and all together at most 100", g.Name)
		}
		if err := g.check(); err != nil {
			return fmt.Errorf("group %q: %w", g.Name, err)
		}
	}
	return nil
}

func (g Group) check() error {
	last := time.Duration(0)
	for _, change := range g.Changes {
		if change.At <= last {
			return errors.New("each change needs an `at` later than the one before")
		}
		last = change.At
	}
	return g.Link.check()
}

func (l Link) check() error {
	if l.Jitter < 0 || l.Jitter > maxJitter {
		return fmt.Errorf("jitter must be from 0 to %v", maxJitter)
	}
	return l.config(0).Check()
}

func (l Link) config(seed uint64) link.Config {
	if l == (Link{}) {
		return link.Config{}
	}
	return link.Config{Loss: l.LossPercent / 100, Burst: l.Burst, Jitter: l.Jitter, Kbps: l.Kbps, Seed: seed}
}

// roundingSlack absorbs the error of adding up decimal percentages.
const roundingSlack = 1e-9

type share struct {
	Group
	listeners int
}

// shares divides the listeners among the groups. The clean ones come first.
func (s *Scenario) shares() []share {
	shares := []share{{Group: Group{Name: cleanGroup}}}
	percent, taken := 0.0, 0
	for _, g := range s.Groups {
		percent += g.Percent
		upTo := int(math.Ceil((percent - roundingSlack) * float64(s.Listeners) / 100))
		shares, taken = append(shares, share{g, upTo - taken}), upTo
	}
	shares[0].listeners = s.Listeners - taken
	return shares
}
