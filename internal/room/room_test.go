package room_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/pion/rtp"
	"github.com/pion/srtp/v2"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/pipeline"
	"github.com/klms-voice/klms/internal/room"
	"github.com/klms-voice/klms/internal/testframes"
	"github.com/klms-voice/klms/rtpcodec"
)

// Audio levels, in which less is louder.
const (
	loud, quiet, noise = 20, 40, 55
	off                = 127 // sends nothing
)

var plainHeader = rtpcodec.Payloader{}.Payload(1200, testframes.Silence())[0][0]

type meeting struct {
	*room.Room
	t      testing.TB
	frame  int
	people []*person

	firstID   uint16   // less 1
	alongside *meeting // runs in step
	pcm       [codec.FrameSamples]int16
	payload   []byte
}

type person struct {
	*room.Member
	id       uint16
	level    uint8
	clock    uint32 // its first timestamp
	sequence uint16
	receiver *pipeline.Receiver
	tap      func(rtpcodec.Packet)
	played   map[uint16]int // frames of each talker
}

func newMeeting(t testing.TB, levels ...uint8) *meeting {
	m := &meeting{Room: room.New(room.Options{}), t: t}
	for _, level := range levels {
		m.join(level)
	}
	return m
}

func (m *meeting) now() time.Duration { return time.Duration(m.frame) * codec.FrameDuration }

func (m *meeting) join(level uint8) *person {
	p := &person{id: m.firstID + uint16(len(m.people)+1), level: level, tap: func(rtpcodec.Packet) {}}
	p.Member = m.Join(p.id, func(packet rtpcodec.Packet) { p.tap(packet) })
	m.people = append(m.people, p)
	return p
}

func (m *meeting) listener() *person {
	p := m.join(off)
	p.played = map[uint16]int{}
	p.receiver = pipeline.NewReceiver(pipeline.ReceiverOptions{
		NoDecode: true, OnPlay: func(talker uint16, _ int64, _ time.Duration) { p.played[talker]++ },
	})
	p.tap = func(packet rtpcodec.Packet) {
		if err := p.receiver.Push(m.now(), packet); err != nil {
			m.t.Fatal(err)
		}
	}
	return p
}

func (m *meeting) run(frames int) {
	for range frames {
		m.frame++
		if m.alongside != nil {
			m.alongside.run(1)
		}
		m.payload = append(append(m.payload[:0], plainHeader), testframes.Speech(m.frame)...)
		for _, p := range m.people {
			if p.level != off {
				p.sequence++
				packet := rtpcodec.Packet{Sequence: p.sequence, Timestamp: p.clock + rtpcodec.Timestamp(m.now()), Payload: m.payload}
				if _, err := p.Receive(m.now(), packet, p.level); err != nil {
					m.t.Fatal(err)
				}
			}
		}
		m.Flush(m.now())
		for _, p := range m.people {
			if p.receiver != nil {
				p.receiver.Read(m.now(), m.pcm[:])
			}
		}
	}
}

// expect lets the meeting settle, and checks whom a listener then hears, without a gap.
func (m *meeting) expect(p *person, want ...uint16) {
	m.t.Helper()
	m.run(100)
	clear(p.played)
	m.run(50)
	var got []uint16
	for talker, frames := range p.played {
		if got = append(got, talker); frames < 49 {
			m.t.Errorf("only %d frames of talker %d", frames, talker)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		m.t.Errorf("heard %v, want %v", got, want)
	}
}

func TestLoudestThreeWithHysteresis(t *testing.T) {
	m := newMeeting(t, noise, quiet, loud, 30, 126)
	l := m.listener()
	m.expect(l, 2, 3, 4)
	m.people[0].level = quiet - 4
	m.expect(l, 2, 3, 4)
	m.people[0].level = 0
	m.expect(l, 1, 3, 4)
	if got := m.Speaking(m.now()); !slices.Equal(got, []uint16{1, 3, 4}) {
		t.Errorf("speaking: %v", got)
	}
	m.people[2].Leave(m.now())
	m.expect(l, 1, 2, 4)
	if stats := l.receiver.Stats(); stats.Concealed > 0 || stats.PacketsLost > 0 {
		t.Errorf("changes of talker were taken for loss: %+v", stats)
	}
}

func TestNobodyHearsThemselvesUnlessTheyAsk(t *testing.T) {
	m := newMeeting(t, loud)
	l := m.listener()
	l.level = loud
	m.expect(l, 1)
	l.SetEcho(true)
	m.expect(l, 1, 2)
	l.SetEcho(false)
	m.expect(l, 1)
}

func TestFirstSyllableAmongOpenMicrophones(t *testing.T) {
	m := newMeeting(t)
	for i := range uint8(50) {
		m.join(noise + i%5)
	}
	l, speaker := m.listener(), m.people[44]
	m.run(200)
	onset := []uint8{53, 50, 42, 30, 25, 22, 20, 20, 24, 30}
	for _, speaker.level = range onset {
		m.run(1)
	}
	speaker.level = off
	m.run(20)
	if got := l.played[speaker.id]; got < len(onset) {
		t.Errorf("%d frames were heard of a syllable of %d", got, len(onset))
	}
	// Starting with earlier frames must not leave a talker behind the others.
	for range 3 {
		m.run(100)
		speaker.level = loud
		m.run(50)
		talkers := l.receiver.Talkers()
		i := slices.IndexFunc(talkers, func(t *pipeline.Talker) bool { return t.Stats().ID == speaker.id })
		if delay := talkers[i].Stats().Delay; delay > 55*time.Millisecond {
			t.Errorf("a second into a turn its delay is %v", delay)
		}
		speaker.level = noise + 20
		m.run(400)
	}
}

func TestPinAndMuteAreTheListenersOwn(t *testing.T) {
	m := newMeeting(t, loud, loud, loud, noise)
	chooser, other := m.listener(), m.listener()
	chooser.Pin(4, true)
	chooser.Mute(1, true)
	m.expect(chooser, 2, 3, 4)
	m.expect(other, 1, 2, 3)
	chooser.Pin(4, false)
	chooser.Mute(1, false)
	m.expect(chooser, 1, 2, 3)
}

func TestQuietestTalkersGoFirstOnAThinLink(t *testing.T) {
	m := newMeeting(t, quiet, loud, 30)
	thin, other := m.listener(), m.listener()
	m.run(100)
	thin.Report(m.now(), rtpcodec.Report{Packets: 50, WireBytes: 3750, Span: time.Second, Queue: 100 * time.Millisecond})
	m.expect(thin, 2)
	m.expect(other, 1, 2, 3)
	thin.Pin(1, true)
	m.expect(thin, 1)
}

func TestTalkersWithFarApartClocksTakeTurns(t *testing.T) {
	m := newMeeting(t, off, off)
	m.people[1].clock = 1 << 31
	l := m.listener()
	receive, packets := l.tap, uint16(0)
	l.tap = func(packet rtpcodec.Packet) {
		if packet.Sequence != packets || packet.Timestamp != rtpcodec.Timestamp(m.now()) {
			t.Fatalf("packet %d at %v has the number %d and the timestamp %d", packets, m.now(), packet.Sequence, packet.Timestamp)
		}
		packets++
		receive(packet)
	}
	for turn := range 6 {
		m.people[turn%2].level, m.people[1-turn%2].level = loud, off
		m.run(100)
	}
	m.people[1].level = off
	if m.run(10); l.played[1] != 300 || l.played[2] != 300 {
		t.Errorf("played %v", l.played)
	}
}

func TestTalkerReturnsAfterHalfTheSequenceSpace(t *testing.T) {
	for name, level := range map[string]uint8{"muted": off, "unselected": noise} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMeeting(t, loud, 30, 30, 30)
			l := m.listener()
			l.tap = throughSRTP(t, l.tap)
			m.run(50)
			m.people[0].level = level
			m.run(33000)
			clear(l.played)
			m.people[0].level = 10
			if m.run(6); l.played[1] == 0 {
				t.Error("not heard within 120 ms")
			}
			if m.run(50); l.played[1] < 50 {
				t.Errorf("%d frames were heard", l.played[1])
			}
		})
	}
}

func throughSRTP(t *testing.T, next func(rtpcodec.Packet)) func(rtpcodec.Packet) {
	var contexts [2]*srtp.Context
	for i := range contexts {
		var err error
		if contexts[i], err = srtp.CreateContext(make([]byte, 16), make([]byte, 12), srtp.ProtectionProfileAeadAes128Gcm, srtp.SRTPReplayProtection(64)); err != nil {
			t.Fatal(err)
		}
	}
	return func(packet rtpcodec.Packet) {
		open, marshalErr := (&rtp.Packet{Header: rtp.Header{Version: 2, SequenceNumber: packet.Sequence}, Payload: packet.Payload}).Marshal()
		sealed, sealErr := contexts[0].EncryptRTP(nil, open, nil)
		_, openErr := contexts[1].DecryptRTP(nil, sealed, nil)
		if err := errors.Join(marshalErr, sealErr, openErr); err != nil || len(sealed)+28 != len(packet.Payload)+rtpcodec.PacketOverhead {
			t.Fatalf("%d bytes became %d: %v", len(packet.Payload), len(sealed), err)
		}
		next(packet)
	}
}

func TestHastyTalkerIsHeldToItsRate(t *testing.T) {
	m := newMeeting(t, loud)
	l, hasty := m.listener(), m.join(off)
	refused := 0
	for n := range 10000 {
		if n%40 == 0 {
			m.run(1)
		}
		packet := rtpcodec.Packet{
			Sequence: uint16(n), Timestamp: uint32(n * rtpcodec.FrameTicks), Payload: rtpcodec.Payloader{}.Payload(1200, testframes.Speech(n))[0],
		}
		if _, err := hasty.Receive(m.now(), packet, loud); errors.Is(err, room.ErrTooFast) {
			refused++
		}
	}
	if refused < 9300 || l.played[1] < 247 {
		t.Errorf("%d packets refused; %d of the other talker's 250 frames played", refused, l.played[1])
	}
}

func TestCapInThePayloadHeader(t *testing.T) {
	m := newMeeting(t, loud)
	l, p := m.listener(), rtpcodec.NewPacketizer()
	p.Request(24)
	p.Add(0, 0, 0, testframes.Silence())
	if _, err := l.Receive(0, rtpcodec.Packet{Payload: p.Next(0, nil)}, off); err != nil {
		t.Fatal(err)
	}
	m.run(1000)
	if kbps := float64(l.receiver.Stats().PayloadBytes) * 8 / 20000; kbps > 24.1 || kbps < 22 {
		t.Errorf("%.1f kbit/s", kbps)
	}
}

// BenchmarkForward gives the time for one frame from each of 3 talkers to 100 listeners, short of SRTP.
func BenchmarkForward(b *testing.B) {
	m := newMeeting(b, loud, loud, loud)
	for range 100 {
		m.join(off)
	}
	for b.Loop() {
		m.run(1)
	}
}
