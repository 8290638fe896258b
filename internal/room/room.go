// Package room is the server's media path: it picks a room's loudest talkers and
// forwards their frames, cut to each listener's link. It has no network, clock or
// signalling, so the simulation and the tests run it in virtual time.
package room

import (
	"math"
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

	never = time.Duration(math.MaxInt64)
)

// Options configure a Room. Its functions must not block or call the Room.
type Options struct {
	// Talkers is how many of the loudest are forwarded; 0 means DefaultTalkers.
	Talkers int
	// Override, if set, may change each downlink's plan, to measure what a part of it is worth.
	Override func(rtpcodec.Plan) rtpcodec.Plan
	// Wake, if set, is told the time by which Flush must next be called, whenever that
	// changes. It is the largest Duration while nothing waits.
	Wake func(at time.Duration)
	// Publish, if set, is given the frames that other nodes need for [Member.Relay]: those of
	// local members who are selected, or pinned elsewhere, and then none to mark the end.
	// It must not keep them.
	Publish func(id uint16, frames []rtpcodec.Frame, level uint8)
	// Counters, if set, are kept up to date. Rooms may share them.
	Counters *Counters
}

// A Room is safe for concurrent use.
type Room struct {
	options Options

	mu       sync.Mutex
	now      time.Duration // the latest time seen, since callers race for the lock
	wakeAt   time.Duration
	members  map[uint16]*Member
	selected []*Member // the loudest first
	common   *stream
	streams  []*stream // the common one, and then each listener's own
	frames   []rtpcodec.Frame
	payload  [rtpcodec.MaxPayloadBytes]byte
}

// New returns an empty Room.
func New(options Options) *Room {
	if options.Talkers == 0 {
		options.Talkers = DefaultTalkers
	}
	if options.Counters == nil {
		options.Counters = new(Counters)
	}
	common := &stream{packetizer: rtpcodec.NewPacketizer()}
	return &Room{options: options, members: map[uint16]*Member{}, common: common, streams: []*stream{common}}
}

// lock takes the Room at a time, which never runs backwards.
func (r *Room) lock(now time.Duration) {
	r.mu.Lock()
	r.now = max(r.now, now)
}

// Join adds a member with a talker number, not 0, that nobody else has. Its stream
// goes to send, which must not block, keep or change the payload, or call the Room.
// Different members' may be called at the same time. With no send, the member only talks.
func (r *Room) Join(id uint16, send func(rtpcodec.Packet)) *Member {
	m := &Member{room: r, id: id, uplink: newUplink(), send: send}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.members[id] = m
	if send != nil {
		r.common.add(m)
	}
	return m
}

// Leave removes the member. Its methods do nothing afterwards.
func (m *Member) Leave(now time.Duration) {
	r := m.room
	r.lock(now)
	defer r.mu.Unlock()
	if m.left {
		return
	}
	m.left = true
	delete(r.members, m.id)
	m.setPins(nil)
	if m.stream != nil {
		r.unsubscribe(m)
	}
	for _, s := range r.streams[1:] {
		listener := s.listeners[0]
		listener.pins = without(listener.pins, m)
		delete(listener.mutes, m)
	}
	r.stop(m)
}

// Flush sends the frames that have waited long enough for a packet to share.
func (r *Room) Flush(now time.Duration) {
	r.lock(now)
	defer r.mu.Unlock()
	r.wakeAt = never // the caller's timer has run out
	r.flush()
}

func (r *Room) flush() {
	wakeAt := never
	for _, s := range r.streams {
		r.send(s, r.now)
		if at, waiting := s.packetizer.Due(); waiting && len(s.listeners) > 0 {
			wakeAt = min(wakeAt, at)
		}
	}
	if wakeAt != r.wakeAt && r.options.Wake != nil {
		r.wakeAt = wakeAt
		r.options.Wake(wakeAt)
	}
}

// talk takes a talker's whole frames, of which there is at least one.
func (r *Room) talk(talker *Member, frames []rtpcodec.Frame, level uint8) {
	if talker.left || talker.silenced {
		return
	}
	talker.voice.update(r.now, level, frames)
	selected := r.contend(talker)
	r.publish(talker, frames, level, selected || talker.pinnedElsewhere)
	if selected || talker.forwarded || talker.echo || talker.pinnedBy > 0 {
		r.forward(talker, frames)
	}
	for _, f := range frames {
		talker.history.add(f)
	}
}

// forward hands a talker's new frames to every stream that is to carry them.
func (r *Room) forward(talker *Member, frames []rtpcodec.Frame) {
	talker.forwarded = false
	withPreroll := r.withPreroll(talker, frames)
	for _, s := range r.streams {
		wanted, fits := r.carries(s, talker)
		switch {
		case !fits:
			s.packetizer.End(r.now, talker.id)
			if wanted {
				r.options.Counters.FramesShed.Add(int64(len(frames)))
			}
			continue
		case s.packetizer.Carries(talker.id):
			r.queue(s, talker, frames)
		default:
			r.queue(s, talker, withPreroll)
		}
		talker.forwarded = true
	}
	r.flush()
}

// carries reports whether a stream's listeners want a talker, and whether their link
// also has room for it: pins come first, then the room's talkers from the loudest down.
func (r *Room) carries(s *stream, talker *Member) (wanted, fits bool) {
	if s == r.common {
		wanted = slices.Contains(r.selected, talker)
		return wanted, wanted
	}
	listener := s.listeners[0]
	if listener == talker {
		return listener.echo, listener.echo
	}
	if listener.mutes[talker] {
		return false, false
	}
	room := s.packetizer.Capacity()
	for list, candidates := range [...][]*Member{listener.pins, r.selected} {
		for _, other := range candidates {
			if other == talker {
				return true, room > 0
			}
			counted := list > 0 && slices.Contains(listener.pins, other)
			if other != listener && !counted && !listener.mutes[other] && other.voice.active(r.now) {
				room--
			}
		}
	}
	return false, false
}

// stop tells everyone at once that no more of a talker's frames are due.
func (r *Room) stop(talker *Member) {
	r.selected = without(r.selected, talker)
	talker.voice, talker.forwarded = voice{}, false
	r.publish(talker, nil, 0, false)
	for _, s := range r.streams {
		s.packetizer.End(r.now, talker.id)
	}
	r.flush()
}

func without[T comparable](all []T, one T) []T {
	return slices.DeleteFunc(all, func(other T) bool { return other == one })
}
