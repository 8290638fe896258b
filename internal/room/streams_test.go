package room_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/room"
	"github.com/klms-voice/klms/rtpcodec"
)

func TestChangingStreamsLosesNoFrame(t *testing.T) {
	m := newMeeting(t, loud, loud, loud, noise)
	l, random := m.listener(), rand.New(rand.NewPCG(1, 1))
	for range 40 {
		kbps, pinned := float64(80*random.IntN(2)), random.IntN(2) == 0
		l.SetCap(kbps)
		l.Pin(4, pinned)
		m.run(random.IntN(80))
		l.Report(m.now(), rtpcodec.Report{})
		m.run(random.IntN(150))
		l.Report(m.now(), rtpcodec.Report{})
	}
	stats := l.receiver.Stats()
	if stats.Concealed > 0 || stats.PacketsLost > 0 || l.played[1] < m.frame-4 || l.played[3] < m.frame-4 {
		t.Errorf("played %v of %d frames: %+v", l.played, m.frame, stats)
	}
}

func TestPlainListenersShareOnePayload(t *testing.T) {
	m := newMeeting(t, loud, loud, loud)
	plain, fickle := m.join(off), m.join(off)
	m.run(10)
	// Packetizers of their own would take the talkers in another order, or cut them.
	fickle.Mute(1, true)
	m.run(10)
	fickle.Mute(1, false)
	m.run(110)
	fickle.Report(m.now(), rtpcodec.Report{})
	var last []byte
	same := 0
	plain.tap = func(packet rtpcodec.Packet) { last = append(last[:0], packet.Payload...) }
	fickle.tap = func(packet rtpcodec.Packet) {
		if slices.Equal(last, packet.Payload) {
			same++
		}
	}
	if m.run(50); same != 50 {
		t.Errorf("%d of 50 payloads were the same", same)
	}
}

func TestCrowdGetsEveryPacketInOrder(t *testing.T) {
	m := newMeeting(t, loud)
	counts := make([]uint16, 1001)
	for i := range counts {
		m.join(off).tap = func(packet rtpcodec.Packet) {
			if packet.Sequence == counts[i] {
				counts[i]++
			}
		}
	}
	if m.run(20); slices.Min(counts) != 20 {
		t.Errorf("a listener got %d of 20 packets", slices.Min(counts))
	}
}

func TestSilencedTalkerIsHeardByNobody(t *testing.T) {
	m := newMeeting(t, loud, quiet)
	l, talker := m.listener(), m.people[0]
	l.Pin(1, true)
	m.expect(l, 1, 2)
	talker.SetSilenced(m.now(), true)
	m.expect(l, 2)
	talker.SetSilenced(m.now(), false)
	m.expect(l, 1, 2)
	if stats := l.receiver.Stats(); stats.Concealed > 0 {
		t.Errorf("it was taken for loss: %+v", stats)
	}
}

func TestRoomsRelayTheirTalkers(t *testing.T) {
	here := newMeeting(t)
	l := here.listener()
	there := &meeting{t: t, firstID: 10}
	remote := map[uint16]*room.Member{}
	there.Room = room.New(room.Options{Talkers: 1, Publish: func(id uint16, frames []rtpcodec.Frame, level uint8) {
		remote[id].Relay(there.now(), slices.Clone(frames), level)
	}})
	for _, level := range []uint8{loud, noise} {
		p := there.join(level)
		remote[p.id] = here.JoinRemote(p.id)
	}
	here.alongside = there
	here.expect(l, 11)
	l.Pin(12, true)
	if got := here.Pinned(); !slices.Equal(got, []uint16{12}) {
		t.Errorf("pinned: %v", got)
	}
	there.people[1].SetPinnedElsewhere(true)
	here.expect(l, 11, 12)
	there.people[1].SetPinnedElsewhere(false)
	here.expect(l, 11)
	if stats := l.receiver.Stats(); stats.Concealed > 0 {
		t.Errorf("the end was taken for loss: %+v", stats)
	}
}

func TestCountersCountEachListener(t *testing.T) {
	var counters room.Counters
	m := &meeting{Room: room.New(room.Options{Counters: &counters}), t: t}
	m.people = append(m.people, &person{Member: m.Join(1, nil), level: loud})
	m.join(off)
	m.join(off)
	lossy := m.join(off)
	lossy.SetCap(1)
	m.run(100)
	if whole, cores, prompt := counters.Frames[codec.MaxLayers].Load(), counters.Frames[codec.CoreLayers].Load(), counters.Holds[0].Load(); whole != 200 || cores < 90 || prompt != 300 {
		t.Errorf("%d whole frames, %d cores, %d prompt packets", whole, cores, prompt)
	}
	lossy.SetCap(0)
	lossy.Report(m.now(), rtpcodec.Report{Packets: 250, Lost: 25, Bursts: 25, WireBytes: 40000, Span: 5 * time.Second})
	m.run(100)
	if links := lossy.Links(); links.Down.Loss < 0.04 || links.Layers != codec.MaxLayers || counters.Down.Lost.Load() != 25 || counters.PacketsProtected.Load() < 90 {
		t.Errorf("%+v, with %d packets protected", links, counters.PacketsProtected.Load())
	}
}

func TestForwardingAllocatesNothing(t *testing.T) {
	m := newMeeting(t, loud, loud, loud, noise, off, off)
	m.people[5].SetCap(40)
	m.run(100)
	if allocations := testing.AllocsPerRun(200, func() { m.run(1) }); allocations > 0 {
		t.Errorf("%v for each frame", allocations)
	}
}
