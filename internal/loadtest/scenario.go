// Package loadtest fills a room with real WebRTC clients, impairs some of their
// links, and reports what each kind of listener heard.
package loadtest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"go.yaml.in/yaml/v3"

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
	Talkers   int           `yaml:"talkers"`
	Listeners int           `yaml:"listeners"`
	Duration  time.Duration `yaml:"duration"`
	NoDTX     bool          `yaml:"no-dtx"`
	Seed      uint64        `yaml:"seed"`
	// Decode is how many listeners of each group run the codec.
	Decode     int     `yaml:"decode"`
	Groups     []Group `yaml:"groups"`
	Thresholds `yaml:",inline"`
}

// A Group is a share of the listeners, each with its own link of one kind.
type Group struct {
	Name    string  `yaml:"name"`
	Percent float64 `yaml:"percent"`
	Link    `yaml:",inline"`
	Changes []Change `yaml:"changes"`
}

// A Change replaces a group's link during the test.
type Change struct {
	At   time.Duration `yaml:"at"`
	Link `yaml:",inline"`
}

// A Link is a listener's downlink. The zero value is a clean one.
type Link struct {
	LossPercent float64       `yaml:"loss"`
	Burst       float64       `yaml:"burst"`
	Jitter      time.Duration `yaml:"jitter"`
	Kbps        float64       `yaml:"link-kbps"`
}

// Load replaces the fields of s that a YAML file sets.
func (s *Scenario) Load(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(s); errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: the scenario is empty", path)
	} else if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if err := s.checkGroups(); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// Check reports the first value that no test could have.
func (s *Scenario) Check() error {
	switch {
	case s.Talkers < 1 || s.Listeners < 1:
		return errors.New("talkers and listeners must each be 1 or more")
	case s.Talkers > maxClients-s.Listeners:
		return fmt.Errorf("a room holds at most %d talkers and listeners", maxClients)
	case s.Duration < 100*time.Millisecond || s.Duration > maxDuration:
		return fmt.Errorf("the duration must be from 100ms to %v", maxDuration)
	case s.Decode < 0:
		return errors.New("decode must be 0 or more listeners")
	}
	if err := s.checkGroups(); err != nil {
		return err
	}
	return s.check(s.shares()[0].listeners)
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
		if err := change.check(); err != nil {
			return err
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
