package server

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/klms-voice/klms/internal/cluster"
	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/rtpcodec"
)

func (s *Server) joinCluster() (err error) {
	if len(s.config.NATS) > 0 {
		s.node, err = cluster.Connect(cluster.Options{
			URLs: s.config.NATS, NATS: s.config.NATSOptions, Secret: s.config.Secret, Answer: s.answer, Logger: s.log,
		})
	}
	return err
}

// answer carries out another node's order.
func (s *Server) answer(question []byte) []byte {
	var o order
	if json.Unmarshal(question, &o) != nil {
		return nil
	}
	return encodeJSON(s.obey(o))
}

// A host is a conference as the cluster sees it.
type host struct {
	*conference
	node *cluster.Node
}

// A guest is an entry for someone on another node.
type guest struct {
	entry
	conference *conference
}

// Admit keeps the later of a session's two connections, as add does on one node.
func (c host) Admit(who signal.Participant, joined time.Time) cluster.Guest {
	c.mu.Lock()
	defer c.mu.Unlock()
	if other := c.byKey[who.Key]; other != nil {
		if other.listed.After(joined) {
			return nil
		}
		c.replace(other)
	}
	silenced := who.Silenced
	if at, was := c.silenced[who.Key]; was && !silenced && joined.After(at) {
		silenced = true // its new node may not have had the room when it was silenced
		c.node.Tell(encodeJSON(order{silence, c.name, who.Key}))
	}
	who.Silenced = false
	g := &guest{entry{who: who, listed: joined}, c.conference}
	if !c.list(&g.entry) {
		return nil
	}
	g.member = c.media.JoinRemote(g.who.ID)
	c.setSilenced(&g.entry, silenced)
	return g
}

func (c host) SetPinned(keys []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pinnedElsewhere = make(map[string]bool, len(keys))
	for _, key := range keys {
		c.pinnedElsewhere[key] = true
	}
	for _, e := range c.entries {
		if e.local != nil {
			e.member.SetPinnedElsewhere(c.pinnedElsewhere[e.who.Key])
		}
	}
}

func (g *guest) Update(who signal.Participant) {
	c := g.conference
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byKey[who.Key] != &g.entry {
		return // it was replaced
	}
	if g.who.Muted != who.Muted {
		g.who.Muted = who.Muted
		c.noteChange(&g.entry)
	}
	c.setSilenced(&g.entry, who.Silenced)
}

func (g *guest) Relay(frames []rtpcodec.Frame, level uint8) {
	g.member.Relay(g.conference.now(), frames, level)
}

func (g *guest) Leave() { g.conference.remove(&g.entry) }

// sharePins tells the other nodes which of their talkers someone here has pinned.
func (c *conference) sharePins() {
	ids := c.media.Pinned()
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(ids) == 0 && len(c.pins) == 0 {
		return
	}
	var keys []string
	for _, e := range c.entries {
		if _, pinned := slices.BinarySearch(ids, e.who.ID); pinned && e.local == nil {
			keys = append(keys, e.who.Key)
		}
	}
	if !slices.Equal(keys, c.pins) {
		c.pins = keys
		c.shared.SetPins(keys)
	}
}
