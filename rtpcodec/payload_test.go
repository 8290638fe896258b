package rtpcodec

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/testframes"
)

// The examples of docs/payload.md.
func TestWireExamples(t *testing.T) {
	for name, c := range map[string]struct {
		wire   []byte
		frames []Frame
		kbps   float64
	}{
		"plain": {[]byte{0x75, 0xaa, 0xbb}, []Frame{{Data: []byte{0xaa, 0xbb}}}, 24},
		"two talkers": {
			[]byte{0x0d, 0x92, 0x07, 0x01, 0xaa, 0x02, 0xbb, 0xcc, 0x0e, 0xc8, 0xff, 0xdd},
			[]Frame{{Talker: 2, Number: 7, Data: []byte{0xaa}}, {Talker: 2, Number: 8, Data: []byte{0xbb, 0xcc}}, {Talker: 200, Number: 255, Data: []byte{0xdd}}},
			0,
		},
	} {
		var d Depacketizer
		frames, err := d.Push(0, Packet{Payload: c.wire})
		same := slices.EqualFunc(frames, c.frames, func(a, b Frame) bool {
			return a.Talker == b.Talker && a.Number == b.Number && bytes.Equal(a.Data, b.Data)
		})
		if err != nil || !same || d.RequestedKbps() != c.kbps {
			t.Errorf("%s: got %v, a request for %v and %v", name, frames, d.RequestedKbps(), err)
		}
		if again := d.payload.appendTo(nil); !bytes.Equal(again, c.wire) {
			t.Errorf("%s: written as % x", name, again)
		}
	}
}

func TestParityExample(t *testing.T) {
	p := newParity(new([maxParityBytes]byte), 2, 1)
	p.setSymbols(1, 1)
	p.setSymbols(2, 1)
	p.add(1, []byte{1, 2, 3, 4, 5})
	p.add(2, []byte{6, 7})
	if want := []byte{0x20, 0x11, 0x2f, 0xe1, 0xbd, 0x52, 0x33}; !bytes.Equal(p, want) {
		t.Errorf("got % x, want % x", []byte(p), want)
	}
}

func TestPayloaderAddsOneByte(t *testing.T) {
	frame := testframes.Speech(10)
	whole := Payloader{}.Payload(1200, frame)[0]
	if len(whole) != len(frame)+PlainHeaderBytes || !bytes.HasSuffix(whole, frame) {
		t.Errorf("%d bytes became %d", len(frame), len(whole))
	}
	if cut := (Payloader{}).Payload(uint16(len(frame)), frame)[0]; len(cut) > len(frame) || codec.Layers(cut[1:]) == 0 {
		t.Errorf("a small MTU left %d of %d bytes", len(cut), len(frame))
	}
}

func TestBadPayloadsAreNamed(t *testing.T) {
	for name, c := range map[string]struct {
		wire []byte
		want error
	}{
		"Opus SILK from a browser":   {[]byte{0x48, 1, 2}, ErrFormat},
		"Opus hybrid from a browser": {[]byte{0x78, 1, 2}, ErrFormat},
		"Opus stereo CELT":           {[]byte{0xfc, 1, 2}, ErrFormat},
		"no block":                   {[]byte{0x0d}, ErrMalformed},
		"a frame cut short":          {[]byte{0x0d, 0x11, 0, 9, 1}, ErrMalformed},
		"parity cut short":           {[]byte{0x0d, 0x41, 0, 0x1f, 0x10}, ErrMalformed},
		"a missing second block":     {[]byte{0x0d, 0x81, 0, 0}, ErrMalformed},
		"an overlong frame":          {append([]byte{0x05}, make([]byte, 256)...), ErrMalformed},
		"too many blocks":            {append(append([]byte{0x0d}, bytes.Repeat([]byte{0x80, 0, 0}, maxBlocks)...), 0, 0), ErrMalformed},
		"another talker":             {[]byte{0x0d, 0x01, 0, 1}, ErrMalformed},
	} {
		d := Depacketizer{SenderOnly: true}
		if _, err := d.Push(0, Packet{Payload: c.wire}); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestLaterVersionsAreRefusedByName(t *testing.T) {
	for first, name := range map[byte]string{0x06: "version 2", 0x7f: "version 3"} {
		_, err := new(Depacketizer).Push(0, Packet{Payload: []byte{first, 1, 2}})
		require.ErrorIs(t, err, ErrFormat)
		require.ErrorContains(t, err, name)
	}
}

func TestFeedbackSurvivesTheWire(t *testing.T) {
	report := Report{Packets: 50, Lost: 4, Bursts: 2, Late: 1, WireBytes: 9000, Span: time.Second, Queue: 12 * time.Millisecond, Jitter: 300 * time.Microsecond}
	if got, err := ParseReport(report.Append(nil)); err != nil || got != report {
		t.Errorf("got %+v, %v", got, err)
	}
	plan := Plan{LinkKbps: 37.5, ExtraFrames: 2, Parity: 0.75, Spread: 0b1001, Window: 5}
	if got, err := ParsePlan(plan.Append(nil)); err != nil || got != plan {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := ParseReport(plan.Append(nil)); !errors.Is(err, ErrFeedback) {
		t.Errorf("a plan read as a report gave %v", err)
	}
}

// FuzzDepacketizer feeds a sequence of packets, each behind its length, so that
// recovery across packets is reached too.
func FuzzDepacketizer(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 8 {
		p := NewPacketizer()
		p.SetPlan(Plan{Parity: 1, Spread: uint8(1 + random.IntN(255))})
		var seed []byte
		for n := range int64(12) {
			p.Add(at(n), uint16(n/6*300), n, codec.Truncate(testframes.Speech(n), codec.SideLayers))
			if payload := p.Next(at(n+1), nil); random.IntN(4) > 0 {
				seed = append(append(seed, byte(len(payload))), payload...)
			}
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var d Depacketizer
		for n := int64(0); len(data) > 0; n++ {
			wire := data[1:min(1+int(data[0]), len(data))]
			data = data[1+len(wire):]
			frames, err := d.Push(at(n), Packet{Sequence: uint16(n), Timestamp: Timestamp(at(n)), Payload: wire})
			if err != nil || len(wire) == 0 {
				continue
			}
			if slices.ContainsFunc(frames, func(f Frame) bool { return len(f.Data) > codec.MaxFrameBytes }) {
				t.Fatal("an overlong frame")
			}
			var again payload
			if err := again.parse(d.payload.appendTo(nil)); err != nil || len(again.blocks) != len(d.payload.blocks) {
				t.Fatalf("% x does not survive being written again: %v", wire, err)
			}
		}
	})
}

// FuzzController checks that no reports lead to a plan that stops a stream.
func FuzzController(f *testing.F) {
	f.Add(Report{Packets: 9, Lost: 3, Bursts: 1, WireBytes: 500, Span: time.Second, Queue: time.Second}.Append(nil), Report{Span: time.Hour}.Append(nil))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		var c Controller
		for n, data := range [][]byte{first, second, second, first, first, second} {
			report, err := ParseReport(data)
			if err != nil {
				return
			}
			plan := c.Update(time.Duration(n)*time.Second, report)
			if _, err := ParsePlan(plan.Append(nil)); err != nil || !(plan.LinkKbps == 0 || plan.LinkKbps >= minLinkKbps) {
				t.Fatalf("%+v: %v", plan, err)
			}
		}
	})
}

func at(frame int64) time.Duration { return time.Duration(frame) * codec.FrameDuration }
