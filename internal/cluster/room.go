package cluster

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/rtpcodec"
)

// peoplePerMessage keeps a roll well within the 1 MiB that NATS takes by default.
const peoplePerMessage = 1000

// A person is a participant as its own node numbers it.
type person struct {
	signal.Participant
	Joined time.Duration `json:"joined"` // on that node's clock
}

// news is what one node says of a room: on a change, and otherwise as a heartbeat.
// It names only what changed, so its size does not grow with the room.
type news struct {
	// Number rises by one with each message, which shows a listener what it has missed.
	Number int64    `json:"number"`
	Here   []person `json:"here,omitempty"`
	Left   []uint16 `json:"left,omitempty"`
	Pins   []string `json:"pins,omitempty"` // the keys that anyone on this node pins
	// RollCall asks the others for a roll: a run of messages that names all their people.
	RollCall bool `json:"rollCall,omitempty"`
	// RollFrom ends a roll, and is the Number that began it. Whoever was not named since has left.
	RollFrom int64 `json:"rollFrom,omitempty"`
	Closed   bool  `json:"closed,omitempty"`
}

// A Room is one node's share of a room. Its methods never block or call the Host.
type Room struct {
	node    *Node
	subject string
	shared  atomic.Bool // another node has the room too
	wake    chan struct{}
	closed  chan struct{}
	number  int64 // of the last news; used only by run
	peers   peers

	mu      sync.Mutex
	people  map[uint16]person
	changed map[uint16]bool
	pins    []string
	rollDue bool
}

// Open announces a room, which must be closed. Any name is safe.
func (n *Node) Open(name string, host Host) *Room {
	r := newRoom(n, name, host)
	n.rooms.Go(r.run)
	return r
}

func newRoom(n *Node, name string, host Host) *Room {
	r := &Room{
		node: n, subject: n.prefix + "room._" + base64.RawURLEncoding.EncodeToString([]byte(name)),
		wake: make(chan struct{}, 1), closed: make(chan struct{}),
		number: int64(n.now()), // above those of any earlier room of this name
		people: map[uint16]person{}, changed: map[uint16]bool{}, rollDue: true,
	}
	r.peers = peers{room: r, host: host, byNode: map[nodeID]*peer{}}
	return r
}

// Close tells the others that everyone here has left.
func (r *Room) Close() { close(r.closed) }

// Announce tells the others of a participant of this node, or of a change to it.
func (r *Room) Announce(who signal.Participant, joined time.Time) {
	r.change(func() { r.people[who.ID], r.changed[who.ID] = person{who, joined.Sub(r.node.epoch)}, true })
}

// Withdraw tells the others that a participant has left.
func (r *Room) Withdraw(id uint16) {
	r.change(func() {
		delete(r.people, id)
		r.changed[id] = true
	})
}

// SetPins asks the others for these talkers, however quiet.
func (r *Room) SetPins(keys []string) { r.change(func() { r.pins = keys }) }

func (r *Room) change(apply func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	apply()
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// Publish sends a talker's frames, if another node has the room. None mark the end of its turn.
func (r *Room) Publish(talker uint16, frames []rtpcodec.Frame, level uint8) {
	if r.shared.Load() {
		r.node.send(r.subject, appendFrames(r.node.header(framesKind, len(frames)*codec.MaxFrameBytes), talker, level, frames))
	}
}

func (r *Room) run() {
	defer r.node.subscribe(r.subject, r.peers.receive)()
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	r.tell(true)
	for {
		select {
		case <-r.wake:
			r.tell(false)
		case <-ticker.C:
			r.tell(r.peers.review())
		case <-r.closed:
			r.send(news{Closed: true})
			return
		}
	}
}

func (r *Room) tell(rollCall bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := news{Pins: r.pins, RollCall: rollCall}
	ids := maps.Keys(r.changed)
	if r.rollDue {
		ids, last.RollFrom = maps.Keys(r.people), r.number+1
	}
	var here []person
	for id := range ids {
		if p, present := r.people[id]; present {
			here = append(here, p)
		} else {
			last.Left = append(last.Left, id)
		}
	}
	clear(r.changed)
	r.rollDue = false
	// In order of arrival, so that the others list them as this node does.
	slices.SortFunc(here, func(a, b person) int { return cmp.Compare(a.Joined, b.Joined) })
	for ; len(here) > peoplePerMessage; here = here[peoplePerMessage:] {
		r.send(news{Here: here[:peoplePerMessage], Pins: r.pins})
	}
	last.Here = here
	r.send(last)
}

func (r *Room) send(n news) {
	r.number++
	n.Number = r.number
	r.node.sendJSON(r.subject, newsKind, n)
}
