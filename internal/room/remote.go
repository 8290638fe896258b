package room

import (
	"slices"
	"time"

	"github.com/klms-voice/klms/rtpcodec"
)

// JoinRemote adds a member of another node. It is heard through [Member.Relay], and
// is selected, pinned and muted like any other.
func (r *Room) JoinRemote(id uint16) *Member {
	m := &Member{room: r, id: id}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.members[id] = m
	return m
}

// Relay takes what a remote member's own node gave to [Options.Publish]. It may change frames.
func (m *Member) Relay(now time.Duration, frames []rtpcodec.Frame, level uint8) {
	m.room.lock(now)
	defer m.room.mu.Unlock()
	if frames = wholeFrames(frames); len(frames) > 0 {
		m.room.talk(m, frames, level)
	} else if !m.left {
		m.room.stop(m)
	}
}

// SetPinnedElsewhere says whether a listener on another node pins the member.
func (m *Member) SetPinnedElsewhere(on bool) {
	m.room.mu.Lock()
	defer m.room.mu.Unlock()
	m.pinnedElsewhere = on
}

// Pinned returns, in order, the numbers of the talkers that any listener here pins.
func (r *Room) Pinned() []uint16 {
	r.mu.Lock()
	defer r.mu.Unlock()
	var ids []uint16
	for _, s := range r.streams[1:] {
		for _, talker := range s.listeners[0].pins {
			ids = append(ids, talker.id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// publish starts a talker with its last few frames, and ends it with none.
func (r *Room) publish(talker *Member, frames []rtpcodec.Frame, level uint8, wanted bool) {
	if r.options.Publish == nil || talker.uplink == nil || !wanted && !talker.published {
		return
	}
	if !wanted {
		frames = nil
	} else if !talker.published {
		frames = r.withPreroll(talker, frames)
	}
	talker.published = wanted
	r.options.Publish(talker.id, frames, level)
}
