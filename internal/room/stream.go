package room

import (
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/rtpcodec"
)

const (
	// rejoinAfter is how long a listener keeps a stream of its own that it no longer
	// needs. By then that stream carries just what the common one does.
	rejoinAfter = 2 * time.Second
	// laneListeners is the work that pays for waking another core.
	laneListeners = 128
)

// A stream is a series of payloads, made once for all of its listeners. Most of a big
// room wants the selected talkers whole, and shares the room's common stream. Anyone
// who wants anything else has a stream of their own.
type stream struct {
	packetizer *rtpcodec.Packetizer
	listeners  []*Member
	special    bool          // its listener wants anything else
	neededAt   time.Duration // when it last did

	holding   bool
	heldSince time.Duration
	layers    int // of the last frame of speech
}

func (s *stream) add(m *Member) { m.stream, s.listeners = s, append(s.listeners, m) }

func (r *Room) unsubscribe(m *Member) {
	if m.stream == r.common {
		r.common.listeners = without(r.common.listeners, m)
	} else {
		r.streams = without(r.streams, m.stream)
	}
	m.stream = nil
}

// regroup moves a listener to the stream that suits it now, with no frame missed, and
// brings a stream of its own up to date.
func (r *Room) regroup(m *Member) {
	if m.stream == nil {
		return
	}
	plan, capKbps, requestKbps := m.links.Down.Plan, m.lowerCap(), m.links.Up.Plan.PayloadKbps()
	special := plan != rtpcodec.Plan{} || capKbps > 0 || requestKbps > 0 ||
		m.echo || len(m.pins) > 0 || len(m.mutes) > 0 || slices.Contains(r.selected, m)
	if m.stream == r.common {
		if !special {
			return
		}
		own := *r.common
		own.packetizer, own.listeners = own.packetizer.Clone(), nil
		r.unsubscribe(m)
		own.add(m)
		r.streams = append(r.streams, &own)
	}
	s := m.stream
	s.packetizer.SetPlan(plan)
	s.packetizer.SetCap(capKbps)
	s.packetizer.Request(requestKbps)
	if special || s.special {
		s.neededAt = r.now
	}
	if s.special = special; r.now-s.neededAt > rejoinAfter {
		r.send(s, never) // the common stream may have sent what waits here
		r.unsubscribe(m)
		r.common.add(m)
	}
}

func (r *Room) queue(s *stream, talker *Member, frames []rtpcodec.Frame) {
	if !s.holding {
		s.holding, s.heldSince = true, r.now
	}
	for _, f := range frames {
		if cut := s.packetizer.Add(r.now, talker.id, f.Number, f.Data); len(cut) > 0 && !codec.IsSilence(cut) {
			s.layers = codec.Layers(cut)
			r.options.Counters.Frames[s.layers].Add(int64(len(s.listeners)))
		}
	}
}

// send sends the payloads that are due by a time.
func (r *Room) send(s *stream, dueBy time.Duration) {
	for {
		payload := s.packetizer.Next(dueBy, r.payload[:0])
		if len(payload) == 0 {
			return
		}
		fanOut(s.listeners, rtpcodec.Packet{Timestamp: rtpcodec.Timestamp(r.now), Payload: payload})
		var held time.Duration
		if s.holding {
			held, s.holding = r.now-s.heldSince, false
		}
		r.options.Counters.countPackets(len(s.listeners), s.packetizer.Protected(), held)
	}
}

// fanOut shares a crowd among the cores, since each listener's copy has its own encryption.
func fanOut(listeners []*Member, packet rtpcodec.Packet) {
	if len(listeners) < 2*laneListeners {
		sendEach(listeners, packet)
		return
	}
	var lanes sync.WaitGroup
	for lane := range slices.Chunk(listeners, max(laneListeners, 1+len(listeners)/runtime.GOMAXPROCS(0))) {
		lanes.Go(func() { sendEach(lane, packet) })
	}
	lanes.Wait()
}

func sendEach(listeners []*Member, packet rtpcodec.Packet) {
	for _, listener := range listeners {
		packet.Sequence = listener.sequence
		listener.sequence++
		listener.send(packet)
	}
}
