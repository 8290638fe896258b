package server

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/klms-voice/klms/internal/cluster"
	"github.com/klms-voice/klms/internal/gateway"
	"github.com/klms-voice/klms/internal/room"
	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/rtpcodec"
	"github.com/klms-voice/klms/server/token"
)

const (
	// newsInterval is how often a room is told who came, went and is speaking.
	// Gathering the news keeps a crowd's arrival from costing a message for every pair.
	newsInterval = 250 * time.Millisecond
	// idRest is how long a talker number stays unused, so that listeners have
	// forgotten its last owner's stream.
	idRest = 30 * time.Second
	// Once a roster is this long, someone who may only listen is listed on their own
	// node alone. That lets an audience grow with the number of nodes.
	audienceFrom = 1000
)

var errReplaced = refusal{signal.Replaced, "This call went on over another connection."}

// An entry is a line of a roster, and its place in the room's media.
type entry struct {
	who     signal.Participant // Muted and Silenced are guarded by the conference's lock
	member  *room.Member
	local   *participant // nil for someone on another node
	listed  time.Time
	shared  bool // other nodes are told of it
	changed bool // who is yet to be announced
}

// A conference is a room's media with its roster and its timers.
type conference struct {
	name    string
	maxSize int
	media   *room.Room
	shared  *cluster.Room // nil without a cluster
	gateway *gateway.Room
	now     func() time.Duration
	flush   *time.Timer
	done    chan struct{}
	users   int // guarded by the Server's lock

	mu       sync.Mutex
	entries  []*entry
	byKey    map[string]*entry
	silenced map[string]time.Time // since when, by key; it outlasts a connection
	freeAt   []time.Duration      // when each talker number, less 1, may be given out
	speaking []uint16
	changed  bool // the roster, since it was last announced
	left     []uint16

	pins            []string // the keys on other nodes that someone here pins
	pinnedElsewhere map[string]bool
}

// enter returns a room's conference, which lasts until everyone has exited. Both need the Server's lock.
func (s *Server) enter(name string) *conference {
	c := s.conferences[name]
	if c == nil {
		c = &conference{
			name: name, maxSize: s.config.Limits.RoomSize, now: s.now, flush: time.NewTimer(0), done: make(chan struct{}),
			byKey: map[string]*entry{}, silenced: map[string]time.Time{},
		}
		options := room.Options{Talkers: s.config.Talkers, Counters: &s.counters, Wake: func(at time.Duration) { c.flush.Reset(at - s.now()) }}
		c.mu.Lock() // other nodes may answer before the media exists
		if s.node != nil {
			c.shared = s.node.Open(name, host{c, s.node})
			options.Publish = c.shared.Publish
		}
		c.media = room.New(options)
		c.mu.Unlock()
		c.gateway = s.gateway.Room(c.media)
		s.conferences[name] = c
		s.running.Go(c.run)
	}
	c.users++
	return c
}

func (s *Server) exit(c *conference) {
	if c.users--; c.users == 0 {
		delete(s.conferences, c.name)
		close(c.done)
	}
}

func (c *conference) run() {
	ticker := time.NewTicker(newsInterval)
	defer ticker.Stop()
	for {
		select {
		case <-c.flush.C:
			c.media.Flush(c.now())
		case <-ticker.C:
			if c.announce(); c.shared != nil {
				c.sharePins()
			}
		case <-c.done:
			if c.shared != nil {
				c.shared.Close()
			}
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
		for _, e := range c.entries {
			if e.changed {
				news.Participants, e.changed = append(news.Participants, e.who), false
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

// add puts a participant of this node on the roster, in place of its earlier connection.
func (c *conference) add(p *participant, who signal.Participant, send func(rtpcodec.Packet)) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if earlier := c.byKey[who.Key]; earlier != nil {
		c.replace(earlier)
	}
	p.who, p.listed = who, time.Now()
	p.shared = c.shared != nil && (len(c.entries) < audienceFrom || p.Allows(token.Talk) || p.Allows(token.Moderate))
	if len(c.entries) >= c.maxSize || !c.list(&p.entry) {
		return refusal{signal.RoomFull, fmt.Sprintf("This room is at its limit of %d participants.", c.maxSize)}
	}
	p.member = c.media.Join(p.who.ID, send)
	p.member.SetPinnedElsewhere(c.pinnedElsewhere[who.Key])
	_, silenced := c.silenced[who.Key]
	c.setSilenced(&p.entry, silenced)
	return nil
}

// list gives an entry the lowest free talker number, since low ones are shorter
// on the wire. It reports false if none is free.
func (c *conference) list(e *entry) bool {
	now := c.now()
	i := slices.IndexFunc(c.freeAt, func(at time.Duration) bool { return at <= now })
	if i < 0 {
		if i = len(c.freeAt); i == math.MaxUint16 {
			return false
		}
		c.freeAt = append(c.freeAt, 0)
	}
	c.freeAt[i], e.who.ID = math.MaxInt64, uint16(i+1)
	c.entries, c.byKey[e.who.Key] = append(c.entries, e), e
	c.noteChange(e)
	return true
}

func (c *conference) noteChange(e *entry) {
	c.changed, e.changed = true, true
	if e.shared && c.byKey[e.who.Key] == e {
		c.shared.Announce(e.who, e.listed)
	}
}

func (c *conference) replace(e *entry) {
	c.unlist(e)
	if e.local != nil {
		e.local.end(errReplaced)
	}
}

func (c *conference) remove(e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unlist(e)
}

func (c *conference) unlist(e *entry) {
	if c.byKey[e.who.Key] != e {
		return // it was replaced
	}
	e.member.Leave(c.now())
	delete(c.byKey, e.who.Key)
	c.entries = slices.DeleteFunc(c.entries, func(other *entry) bool { return other == e })
	c.freeAt[e.who.ID-1] = c.now() + idRest
	c.left, c.changed = append(c.left, e.who.ID), true
	if e.shared {
		c.shared.Withdraw(e.who.ID)
	}
}

// welcome sends a participant the roster, and from then on the news.
func (c *conference) welcome(p *participant, socket *socket, answer string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	welcome := signal.Message{Type: signal.Welcome, Participant: signal.Participant{ID: p.who.ID}, Rights: p.Rights, SDP: answer}
	for _, e := range c.entries {
		welcome.Participants = append(welcome.Participants, e.who)
	}
	p.socket = socket
	socket.send(textMessage(welcome))
	if len(c.speaking) > 0 {
		socket.send(textMessage(signal.Message{Type: signal.Speaking, IDs: c.speaking}))
	}
}

func (c *conference) setMuted(e *entry, muted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.who.Muted != muted {
		e.who.Muted = muted
		c.noteChange(e)
	}
}

func (c *conference) setSilenced(e *entry, silenced bool) {
	if _, was := c.silenced[e.who.Key]; !silenced {
		delete(c.silenced, e.who.Key)
	} else if !was {
		c.silenced[e.who.Key] = time.Now()
	}
	if e.who.Silenced != silenced {
		e.who.Silenced = silenced
		c.noteChange(e)
		e.member.SetSilenced(c.now(), silenced)
	}
}

// keyOf returns the key of the participant with a talker number, or "".
func (c *conference) keyOf(id uint16) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.entries, func(e *entry) bool { return e.who.ID == id }); i >= 0 {
		return c.entries[i].who.Key
	}
	return ""
}

// tell reports false if the participant has no signalling, or is yet to be welcomed.
func (c *conference) tell(p *participant, m *message) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p.socket != nil {
		p.socket.send(m)
	}
	return p.socket != nil
}

func (c *conference) broadcast(message signal.Message) {
	encoded := textMessage(message)
	for _, e := range c.entries {
		if e.local != nil && e.local.socket != nil {
			e.local.socket.send(encoded)
		}
	}
}
