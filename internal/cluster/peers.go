package cluster

import (
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/rtpcodec"
)

// staleAfter is how much later than usual a frame may come. Beyond it, a listener has concealed it already.
const staleAfter = 300 * time.Millisecond

// A Host is the room on this node. It and its Guests are called one at a time.
type Host interface {
	// Admit lists a participant of another node, or returns nil to leave it out.
	Admit(who signal.Participant, joined time.Time) Guest
	// SetPinned gives the keys that anyone on another node pins.
	SetPinned(keys []string)
}

// A Guest is a participant of another node, on this one.
type Guest interface {
	Update(who signal.Participant)
	// Relay takes what was given to [Room.Publish], and must not keep it.
	Relay(frames []rtpcodec.Frame, level uint8)
	Leave()
}

// peers follows the other nodes that have a room.
type peers struct {
	room *Room
	host Host

	mu     sync.Mutex
	byNode map[nodeID]*peer
	frames []rtpcodec.Frame
}

type peer struct {
	heardAt      time.Duration
	number       int64 // of its last news
	unbrokenFrom int64 // none was missed since this one
	inStep       bool  // nor since its last roll began
	pins         []string
	guests       map[uint16]*guest
}

type guest struct {
	Guest   // nil if the Host left it out
	joined  time.Duration
	namedIn int64
}

func (ps *peers) receive(e envelope) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	var n news
	if e.kind == framesKind {
		ps.relay(e)
	} else if e.kind == newsKind && json.Unmarshal(e.body, &n) == nil {
		ps.read(e, n)
	}
}

func (ps *peers) relay(e envelope) {
	if node := ps.room.node; node.lateness(e) > staleAfter {
		node.Counters.Stale.Add(1)
		return
	}
	talker, level, frames, ok := parseFrames(e.body, ps.frames[:0])
	if p := ps.byNode[e.from]; ok && p != nil {
		if g := p.guests[talker]; g != nil && g.Guest != nil {
			g.Relay(frames, level)
		}
		ps.frames = frames
	}
}

func (ps *peers) read(e envelope, n news) {
	node, p := ps.room.node, ps.byNode[e.from]
	switch {
	case p != nil && n.Number <= p.number: // an earlier room's last words
		return
	case n.Closed:
		ps.forget(e.from)
		return
	case p == nil || n.RollCall: // a stranger does not know us either
		ps.room.change(func() { ps.room.rollDue = true })
	}
	if p == nil {
		p = &peer{guests: map[uint16]*guest{}}
		ps.byNode[e.from] = p
		ps.room.shared.Store(true)
	}
	if n.Number != p.number+1 {
		p.unbrokenFrom, p.inStep = n.Number, false
	}
	p.number, p.heardAt = n.Number, node.now()

	for _, who := range n.Here {
		p.list(ps.host, who, node.epoch.Add(who.Joined+e.offset))
	}
	for _, id := range n.Left {
		p.unlist(id)
	}
	if n.RollFrom >= p.unbrokenFrom {
		p.unlistUnnamedSince(n.RollFrom)
		p.inStep = true
	}
	if !slices.Equal(p.pins, n.Pins) {
		p.pins = n.Pins
		ps.sharePins()
	}
}

func (p *peer) list(host Host, who person, joined time.Time) {
	g := p.guests[who.ID]
	if g == nil || g.joined != who.Joined {
		p.unlist(who.ID)
		g = &guest{Guest: host.Admit(who.Participant, joined), joined: who.Joined}
		p.guests[who.ID] = g
	} else if g.Guest != nil {
		g.Update(who.Participant)
	}
	g.namedIn = p.number
}

func (p *peer) unlist(id uint16) {
	if g := p.guests[id]; g != nil && g.Guest != nil {
		g.Leave()
	}
	delete(p.guests, id)
}

func (p *peer) unlistUnnamedSince(number int64) {
	for id, g := range p.guests {
		if g.namedIn < number {
			p.unlist(id)
		}
	}
}

func (ps *peers) sharePins() {
	var keys []string
	for _, p := range ps.byNode {
		keys = append(keys, p.pins...)
	}
	ps.host.SetPinned(keys)
}

func (ps *peers) forget(id nodeID) {
	if p := ps.byNode[id]; p != nil {
		p.unlistUnnamedSince(p.number + 1)
		delete(ps.byNode, id)
		ps.room.shared.Store(len(ps.byNode) > 0)
		ps.sharePins()
	}
}

// review forgets the nodes that have gone silent, and reports whether news of any other was missed.
func (ps *peers) review() (missed bool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for id, p := range ps.byNode {
		if ps.room.node.now()-p.heardAt > expiry {
			ps.forget(id)
		} else if !p.inStep {
			missed = true
		}
	}
	return missed
}
