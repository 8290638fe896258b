package client

import (
	"maps"
	"slices"
	"sync"

	"github.com/klms-voice/klms/internal/signal"
)

// A roster is what the server has said of the room, on the current connection.
type roster struct {
	mu       sync.Mutex
	self     uint16
	rights   []string
	people   map[uint16]Participant
	speaking []uint16
}

func (r *roster) restart(welcome signal.Message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.self, r.rights, r.speaking = welcome.ID, welcome.Rights, nil
	r.people = make(map[uint16]Participant, len(welcome.Participants))
	r.apply(welcome)
}

func (r *roster) update(m signal.Message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.apply(m)
}

func (r *roster) apply(m signal.Message) {
	for _, p := range m.Participants {
		r.people[p.ID] = p
	}
	for _, id := range m.IDs {
		delete(r.people, id)
	}
}

func (r *roster) setSpeaking(ids []uint16) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.speaking = ids
}

// ID is the Client's number in the room. All numbers may change when it reconnects;
// a Participant's Key does not.
func (c *Client) ID() uint16 {
	c.roster.mu.Lock()
	defer c.roster.mu.Unlock()
	return c.roster.self
}

// May reports whether the Client has a right: "talk", "listen" or "moderate".
func (c *Client) May(right string) bool {
	c.roster.mu.Lock()
	defer c.roster.mu.Unlock()
	return slices.Contains(c.roster.rights, right)
}

// Participant finds someone in the room.
func (c *Client) Participant(id uint16) (p Participant, found bool) {
	c.roster.mu.Lock()
	defer c.roster.mu.Unlock()
	p, found = c.roster.people[id]
	return p, found
}

// Participants lists everyone in the room, the Client included, in the order of their IDs.
func (c *Client) Participants() []Participant {
	c.roster.mu.Lock()
	defer c.roster.mu.Unlock()
	return slices.SortedFunc(maps.Values(c.roster.people), func(a, b Participant) int { return int(a.ID) - int(b.ID) })
}

// Speaking lists the IDs of those who are speaking.
func (c *Client) Speaking() []uint16 {
	c.roster.mu.Lock()
	defer c.roster.mu.Unlock()
	return slices.Clone(c.roster.speaking)
}
