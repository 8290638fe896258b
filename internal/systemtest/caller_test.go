//go:build system && linux

package systemtest

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/client"
	"github.com/klms-voice/klms/internal/testsignal"
)

var voice = sync.OnceValue(func() []int16 { return testsignal.Speech(1, 4*time.Second) })

// speech never ends.
type speech struct{ at int }

func (s *speech) Read(pcm []int16) (int, error) {
	s.at = (s.at + copy(pcm, voice()[s.at:])) % len(voice())
	return len(pcm), nil
}

// A caller is a Go client that notes when it plays each frame, by its talker's name.
type caller struct {
	*client.Client
	name string

	mu    sync.Mutex
	plays map[string][]play
}

type play struct {
	number uint8
	at     time.Time
}

func dial(tb testing.TB, link, name string) *caller {
	tb.Helper()
	c := &caller{name: name, plays: map[string][]play{}}
	names := map[uint16]string{}
	var err error
	c.Client, err = client.Dial(tb.Context(), link, client.Options{Name: name, NoDTX: true, NoDecode: true, OnPlay: func(talker uint16, number uint8, at time.Time) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if who, listed := c.Participant(talker); listed {
			names[talker] = who.Name
		}
		c.plays[names[talker]] = append(c.plays[names[talker]], play{number, at})
	}})
	require.NoError(tb, err)
	tb.Cleanup(c.Close)
	go func() { _ = c.Listen(context.Background(), nil) }() // until Close
	return c
}

func (c *caller) talk() *caller {
	go func() { _ = c.Play(context.Background(), new(speech)) }() // until Close
	return c
}

func (c *caller) playsSince(talker *caller, since time.Time) []play {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.plays[talker.name]), func(p play) bool { return p.at.Before(since) })
}

// longestGap is the longest time from a moment until now in which none of a talker's frames played.
func (c *caller) longestGap(talker *caller, since time.Time) (longest time.Duration) {
	for _, p := range append(c.playsSince(talker, since), play{at: time.Now()}) {
		longest, since = max(longest, p.at.Sub(since)), p.at
	}
	return longest.Round(time.Millisecond)
}

// missed counts the frames of a talker that were skipped among those played.
func (c *caller) missed(talker *caller, since time.Time) (missed, played int) {
	plays := c.playsSince(talker, since)
	for i := 1; i < len(plays); i++ {
		missed += int(plays[i].number - plays[i-1].number - 1)
	}
	return missed, len(plays)
}

// allHear holds once everyone has heard each of the others, from now on.
func allHear(callers ...*caller) func() bool {
	const buffered = 300 * time.Millisecond
	since := time.Now().Add(buffered)
	return func() bool {
		for _, listener := range callers {
			for _, talker := range callers {
				if talker != listener && len(listener.playsSince(talker, since)) == 0 {
					return false
				}
			}
		}
		return true
	}
}

func (c *caller) sees(names ...string) func() bool {
	slices.Sort(names)
	return func() bool {
		var listed []string
		for _, p := range c.Participants() {
			listed = append(listed, p.Name)
		}
		slices.Sort(listed)
		return slices.Equal(listed, names)
	}
}
