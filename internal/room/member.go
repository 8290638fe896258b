package room

import (
	"time"

	"github.com/klms-voice/klms/rtpcodec"
)

// maxPins is how many talkers a listener can pin. A further one replaces the oldest.
const maxPins = 4

// A Member is one participant, as a talker and as a listener.
type Member struct {
	room   *Room
	id     uint16
	uplink uplink // used only by Receive, outside the room's lock

	left      bool
	voice     voice
	history   history
	pinnedBy  int
	forwarded bool // someone was sent its last frame
	downlink
}

// A downlink is the one stream that a listener receives.
type downlink struct {
	send       func(rtpcodec.Packet)
	packetizer *rtpcodec.Packetizer
	controller rtpcodec.Controller
	sequence   uint16

	capKbps       float64 // asked for by signalling
	requestedKbps float64 // asked for in the payload's header
	echo          bool
	pins          []*Member
	mutes         map[*Member]bool
}

func (d *downlink) flush(now time.Duration, buf []byte) {
	for {
		payload := d.packetizer.Next(now, buf)
		if len(payload) == 0 {
			return
		}
		d.send(rtpcodec.Packet{Sequence: d.sequence, Timestamp: rtpcodec.Timestamp(now), Payload: payload})
		d.sequence++
	}
}

// applyCaps holds the stream to the lower of the two caps, where 0 is none.
func (d *downlink) applyCaps() {
	kbps := min(d.capKbps, d.requestedKbps)
	if kbps == 0 {
		kbps = max(d.capKbps, d.requestedKbps)
	}
	d.packetizer.SetCap(kbps)
}

// Report takes the listener's report on its downlink, and returns the plan that now holds.
func (m *Member) Report(now time.Duration, report rtpcodec.Report) rtpcodec.Plan {
	m.room.lock(now)
	defer m.room.mu.Unlock()
	plan := m.controller.Update(m.room.now, report)
	if override := m.room.options.Override; override != nil {
		override(&plan)
	}
	m.packetizer.SetPlan(plan)
	return plan
}

// SetCap limits the mean payload that the member receives; 0 lifts the limit.
func (m *Member) SetCap(kbps float64) {
	m.room.mu.Lock()
	defer m.room.mu.Unlock()
	m.capKbps = max(kbps, 0)
	m.applyCaps()
}

// SetEcho decides whether the member hears itself.
func (m *Member) SetEcho(on bool) {
	m.room.mu.Lock()
	defer m.room.mu.Unlock()
	m.echo = on
}

// Pin decides whether the member hears a talker who is not among the loudest.
func (m *Member) Pin(id uint16, on bool) {
	m.choose(id, func(talker *Member) {
		for _, pinned := range m.pins {
			pinned.pinnedBy--
		}
		if m.pins = without(m.pins, talker); on {
			m.pins = append(m.pins, talker)
			m.pins = m.pins[max(len(m.pins)-maxPins, 0):]
		}
		for _, pinned := range m.pins {
			pinned.pinnedBy++
		}
	})
}

// Mute decides whether a talker is kept from the member, pinned or not.
func (m *Member) Mute(id uint16, on bool) {
	m.choose(id, func(talker *Member) {
		if m.mutes == nil {
			m.mutes = map[*Member]bool{}
		}
		m.mutes[talker] = on
	})
}

// choose applies a choice about another member, who may just have left.
func (m *Member) choose(id uint16, apply func(talker *Member)) {
	m.room.mu.Lock()
	defer m.room.mu.Unlock()
	if talker := m.room.member(id); talker != nil && talker != m && !m.left {
		apply(talker)
	}
}
