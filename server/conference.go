package server

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/klms-voice/klms/internal/room"
	"github.com/klms-voice/klms/internal/signal"
)

const (
	maxParticipants = 5000
	// newsInterval is how often a room is told who came, went and is speaking.
	// Gathering the news keeps a crowd's arrival from costing a message for every pair.
	newsInterval = 250 * time.Millisecond
	// idRest is how long a talker number stays unused, so that listeners have
	// forgotten its last owner's stream.
	idRest = 30 * time.Second
)

// A conference is a room's media with its roster and its timers.
type conference struct {
	name  string
	media *room.Room
	now   func() time.Duration
	flush *time.Timer
	done  chan struct{}
	users int // guarded by the Server's lock

	mu       sync.Mutex
	sessions []*session
	freeAt   []time.Duration // when each talker number, less 1, may be given out
	speaking []uint16
	changed  bool // the roster, since it was last announced
	left     []uint16
}

func newConference(name string, talkers int, now func() time.Duration) *conference {
	c := &conference{name: name, now: now, flush: time.NewTimer(0), done: make(chan struct{})}
	c.media = room.New(room.Options{Talkers: talkers, Wake: func(at time.Duration) { c.flush.Reset(at - now()) }})
	return c
}

func (c *conference) run() {
	ticker := time.NewTicker(newsInterval)
	defer ticker.Stop()
	for {
		select {
		case <-c.flush.C:
			c.media.Flush(c.now())
		case <-ticker.C:
			c.announce()
		case <-c.done:
			return
		}
	}
}

func (c *conference) announce() {
	speaking := c.media.Speaking(c.now())
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.changed {
		news := signal.Message{Type: signal.Roster, IDs: c.left}
		for _, s := range c.sessions {
			if s.changed {
				news.Participants, s.changed = append(news.Participants, s.who), false
			}
		}
		c.broadcast(news)
		c.changed, c.left = false, nil
	}
	if !slices.Equal(speaking, c.speaking) {
		c.speaking = speaking
		c.broadcast(signal.Message{Type: signal.Speaking, IDs: speaking})
	}
}

// add gives a session the lowest free talker number, since low ones are shorter
// on the wire, and welcomes it. It reports false if none is free.
func (c *conference) add(s *session, answer string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.now()
	i := slices.IndexFunc(c.freeAt, func(at time.Duration) bool { return at <= now })
	if i < 0 {
		if i = len(c.freeAt); i == math.MaxUint16 {
			return false
		}
		c.freeAt = append(c.freeAt, 0)
	}
	c.freeAt[i], s.who.ID = math.MaxInt64, uint16(i+1)
	s.member = c.media.Join(s.who.ID, s.sendMedia)
	c.sessions, c.changed, s.changed = append(c.sessions, s), true, true

	welcome := signal.Message{Type: signal.Welcome, Participant: signal.Participant{ID: s.who.ID}, SDP: answer}
	for _, other := range c.sessions {
		welcome.Participants = append(welcome.Participants, other.who)
	}
	s.socket.send(textMessage(welcome))
	if len(c.speaking) > 0 {
		s.socket.send(textMessage(signal.Message{Type: signal.Speaking, IDs: c.speaking}))
	}
	return true
}

func (c *conference) remove(s *session) {
	s.member.Leave(c.now())
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sessions = slices.DeleteFunc(c.sessions, func(other *session) bool { return other == s })
	c.freeAt[s.who.ID-1] = c.now() + idRest
	c.left, c.changed = append(c.left, s.who.ID), true
}

func (c *conference) setMuted(s *session, muted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s.who.Muted != muted {
		s.who.Muted, c.changed, s.changed = muted, true, true
	}
}

func (c *conference) broadcast(message signal.Message) {
	encoded := textMessage(message)
	for _, s := range c.sessions {
		s.socket.send(encoded)
	}
}
