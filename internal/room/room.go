// Package room is the server's media path: it picks a room's loudest talkers and
// forwards their frames, cut to each listener's link. It has no network, clock or
// signalling, so the simulation and the tests run it in virtual time.
package room

import (
	"slices"
	"sync"
	"time"

	"github.com/klms-voice/klms/rtpcodec"
)

const (
	// DefaultTalkers is how many talkers are forwarded unless Options say otherwise.
	DefaultTalkers = 3
	// MaxTalkers leaves room in a listener's stream for its pins and its echo.
	MaxTalkers = 8
)

// Options configure a Room.
type Options struct {
	// Talkers is how many of the loudest are forwarded; 0 means DefaultTalkers.
	Talkers int
	// Override, if set, may change each downlink's plan, to measure what a part of it is worth.
	Override func(*rtpcodec.Plan)
	// Wake, if set, is told the time by which Flush must next be called. It must
	// not call the Room.
	Wake func(at time.Duration)
}

// A Room is safe for concurrent use.
type Room struct {
	options Options

	mu       sync.Mutex
	now      time.Duration // the latest time seen, since callers race for the lock
	members  []*Member
	selected []*Member // the loudest first
	payload  [rtpcodec.MaxPayloadBytes]byte
}

// New returns an empty Room.
func New(options Options) *Room {
	if options.Talkers == 0 {
		options.Talkers = DefaultTalkers
	}
	return &Room{options: options}
}

// lock takes the Room at a time, which never runs backwards.
func (r *Room) lock(now time.Duration) {
	r.mu.Lock()
	r.now = max(r.now, now)
}

// Join adds a member with a talker number, not 0, that nobody else has. Its stream
// goes to send, which must not block, keep the payload, or call the Room.
func (r *Room) Join(id uint16, send func(rtpcodec.Packet)) *Member {
	m := &Member{room: r, id: id, uplink: newUplink()}
	m.downlink = downlink{send: send, packetizer: rtpcodec.NewPacketizer()}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.members = append(r.members, m)
	return m
}

// Leave removes the member. Its methods do nothing afterwards.
func (m *Member) Leave(now time.Duration) {
	r := m.room
	r.lock(now)
	defer r.mu.Unlock()
	m.left = true
	r.members, r.selected = without(r.members, m), without(r.selected, m)
	for _, pinned := range m.pins {
		pinned.pinnedBy--
	}
	m.pins = nil
	for _, listener := range r.members {
		listener.pins = without(listener.pins, m)
		delete(listener.mutes, m)
		listener.packetizer.End(r.now, m.id)
	}
	r.flush()
}

// Flush sends the frames that have waited long enough for a packet to share.
func (r *Room) Flush(now time.Duration) {
	r.lock(now)
	defer r.mu.Unlock()
	r.flush()
}

func (r *Room) flush() {
	var wakeAt time.Duration
	wake := false
	for _, listener := range r.members {
		listener.flush(r.now, r.payload[:0])
		if at, waiting := listener.packetizer.Due(); waiting && (!wake || at < wakeAt) {
			wakeAt, wake = at, true
		}
	}
	if wake && r.options.Wake != nil {
		r.options.Wake(wakeAt)
	}
}

// forward hands a talker's new frames to everyone who is to hear them.
func (r *Room) forward(talker *Member, frames []rtpcodec.Frame) {
	talker.forwarded = false
	for _, listener := range r.members {
		p := listener.packetizer
		if !r.hears(listener, talker) {
			p.End(r.now, talker.id)
			continue
		}
		talker.forwarded = true
		if !p.Carries(talker.id) {
			talker.history.replay(r.now, p, talker.id, frames[0].Number)
		}
		for _, f := range frames {
			p.Add(r.now, talker.id, f.Number, f.Data)
		}
	}
	r.flush()
}

// hears reports whether a talker is among those that a listener's link has room
// for: its pins first, then the room's talkers from the loudest down.
func (r *Room) hears(listener, talker *Member) bool {
	if listener == talker {
		return listener.echo
	}
	if listener.mutes[talker] {
		return false
	}
	room := listener.packetizer.Capacity()
	for list, candidates := range [...][]*Member{listener.pins, r.selected} {
		for _, other := range candidates {
			if other == talker {
				return room > 0
			}
			counted := list > 0 && slices.Contains(listener.pins, other)
			if other != listener && !counted && !listener.mutes[other] && other.voice.active(r.now) {
				room--
			}
		}
	}
	return false
}

func (r *Room) member(id uint16) *Member {
	if i := slices.IndexFunc(r.members, func(m *Member) bool { return m.id == id }); i >= 0 {
		return r.members[i]
	}
	return nil
}

func without(members []*Member, m *Member) []*Member {
	return slices.DeleteFunc(members, func(other *Member) bool { return other == m })
}
