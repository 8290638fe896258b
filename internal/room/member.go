package room

import (
	"slices"
	"time"

	"github.com/klms-voice/klms/rtpcodec"
)

// maxPins is how many talkers a listener can pin. A further one replaces the oldest.
const maxPins = 4

// A Member is one participant, as a talker and as a listener.
type Member struct {
	room   *Room
	id     uint16
	uplink *uplink // used only by Receive, outside the room's lock; nil on another node
	left   bool
	links  Links

	// As a listener.
	send          func(rtpcodec.Packet)
	sequence      uint16
	stream        *stream // nil if it does not listen
	controller    rtpcodec.Controller
	capKbps       float64 // asked for by signalling
	requestedKbps float64 // asked for in the payload's header
	echo          bool
	pins          []*Member
	mutes         map[*Member]bool

	// As a talker.
	voice           voice
	silenced        bool
	pinnedBy        int
	pinnedElsewhere bool
	forwarded       bool // a stream took its last frame
	published       bool // and so did Options.Publish
	history         history
}

// lowerCap is the lower of the two caps, where 0 is none.
func (m *Member) lowerCap() float64 {
	if m.capKbps == 0 || m.requestedKbps == 0 {
		return max(m.capKbps, m.requestedKbps)
	}
	return min(m.capKbps, m.requestedKbps)
}

// Report takes the listener's report on its downlink, and returns the plan that now holds.
func (m *Member) Report(now time.Duration, report rtpcodec.Report) rtpcodec.Plan {
	r := m.room
	r.lock(now)
	defer r.mu.Unlock()
	plan := m.controller.Update(r.now, report)
	if r.options.Override != nil {
		plan = r.options.Override(plan)
	}
	m.links.Down.update(report, plan, &r.options.Counters.Down)
	r.regroup(m)
	return plan
}

// SetSilenced decides whether the member is kept from everyone, itself included.
func (m *Member) SetSilenced(now time.Duration, on bool) {
	m.room.lock(now)
	defer m.room.mu.Unlock()
	if m.silenced = on; on && !m.left {
		m.room.stop(m)
	}
}

// SetCap limits the mean payload that the member receives; 0 lifts the limit.
func (m *Member) SetCap(kbps float64) { m.choose(func() { m.capKbps = max(kbps, 0) }) }

// SetEcho decides whether the member hears itself.
func (m *Member) SetEcho(on bool) { m.choose(func() { m.echo = on }) }

// Pin decides whether the member hears a talker who is not among the loudest.
func (m *Member) Pin(id uint16, on bool) {
	m.chooseAbout(id, func(talker *Member) {
		pins := without(slices.Clone(m.pins), talker)
		if on {
			pins = append(pins, talker)
		}
		m.setPins(pins[max(len(pins)-maxPins, 0):])
	})
}

func (m *Member) setPins(pins []*Member) {
	for _, talker := range m.pins {
		talker.pinnedBy--
	}
	m.pins = pins
	for _, talker := range m.pins {
		talker.pinnedBy++
	}
}

// Mute decides whether a talker is kept from the member, pinned or not.
func (m *Member) Mute(id uint16, on bool) {
	m.chooseAbout(id, func(talker *Member) {
		if m.mutes == nil {
			m.mutes = map[*Member]bool{}
		}
		if m.mutes[talker] = true; !on {
			delete(m.mutes, talker)
		}
	})
}

// choose applies a listener's choice of what to hear.
func (m *Member) choose(apply func()) {
	m.room.mu.Lock()
	defer m.room.mu.Unlock()
	if m.stream != nil {
		apply()
		m.room.regroup(m)
	}
}

// chooseAbout applies a choice about another member, who may just have left.
func (m *Member) chooseAbout(id uint16, apply func(talker *Member)) {
	m.choose(func() {
		if talker := m.room.members[id]; talker != nil && talker != m {
			apply(talker)
		}
	})
}
