package gateway_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/klms-voice/klms/bench/score"
	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/dsp"
	"github.com/klms-voice/klms/internal/gateway"
	"github.com/klms-voice/klms/internal/stock"
	"github.com/klms-voice/klms/internal/testsignal"
	"github.com/klms-voice/klms/rtpcodec"
)

// speech has no pause in its first second.
var speech = testsignal.Speech(1, 4*time.Second)

// likeness is how well a recording matches the first 0.6 s of a voice, from 0 to 1.
func likeness(voice, recording []int16) float64 {
	voice = voice[codec.SampleRate/10:][:codec.SampleRate/2]
	var both, first, second float64
	for i, y := range score.Align(voice, recording, len(recording)/2, len(recording)/2) {
		x, y := float64(voice[i]), float64(y)
		both, first, second = both+x*y, first+x*x, second+y*y
	}
	return both / math.Sqrt(first*second+1)
}

func silent(pcm []int16) bool { return slices.Max(pcm) < 50 }

func TestEveryoneHearsEveryoneButThemselves(t *testing.T) {
	inRig(t, func(r *rig) {
		codecs := append([]*stock.Codec{nil}, stock.Codecs...)
		for _, c := range codecs {
			r.join(c)
		}
		for i, talker := range r.people {
			voice := testsignal.Speech(uint64(i), 700*time.Millisecond)
			talker.say(encode(codecs[i], voice))
			r.run(2500 * time.Millisecond)
			for j, listener := range r.people {
				if got := likeness(voice, listener.heard); i == j && !silent(listener.heard) || i != j && got < 0.7 {
					t.Errorf("%d heard %d with a likeness of %.2f", j, i, got)
				}
				listener.heard = nil
			}
		}
	})
}

func TestListenersShareEncodersWithoutABreakInTheirStreams(t *testing.T) {
	for _, c := range []*stock.Codec{stock.Opus, stock.G722} {
		inRig(t, func(r *rig) {
			native, talker, listener := r.join(nil), r.join(c), r.join(c)
			r.join(c)
			expect := func(d time.Duration, want int64) {
				if r.run(d); r.Encoders.Load() != want {
					t.Errorf("%s: %d encoders at %v, want %d", c.Name, r.Encoders.Load(), r.now(), want)
				}
			}
			native.say(encode(nil, speech))
			expect(500*time.Millisecond, 1)
			talker.say(encode(c, make([]int16, 5*codec.FrameSamples)))
			expect(500*time.Millisecond, 2)
			expect(4*time.Second, 1)

			for i, packet := range talker.packets {
				if packet.Sequence != uint16(i) || packet.Timestamp-talker.packets[0].Timestamp != c.Timestamp(time.Duration(i)*tick) {
					t.Fatalf("%s: packet %d is %+v", c.Name, i, packet)
				}
			}
			// It said nothing, so it should have heard what the others did, through both changes.
			want, got := dsp.Floats(listener.heard), dsp.Floats(talker.heard)
			var worst, loudest float64
			for at := 0; at < len(want); at += codec.FrameSamples {
				frame := want[at:][:codec.FrameSamples]
				worst, loudest = max(worst, floats.Distance(frame, got[at:][:len(frame)], 2)), max(loudest, floats.Norm(frame, 2))
			}
			if dB := 20 * math.Log10(worst/loudest); dB > -12 {
				t.Errorf("%s: a frame is off by %.1f dB of the loudest", c.Name, dB)
			}
		})
	}
}

func TestSilenceStaysSilentAndSpeechFollowsIt(t *testing.T) {
	for _, c := range stock.Codecs {
		inRig(t, func(r *rig) {
			talker, listener := r.join(nil), r.join(c)
			r.run(2 * time.Second)
			if !silent(listener.heard) || len(listener.packets) != 100 {
				t.Errorf("%s: %d packets with a peak of %d", c.Name, len(listener.packets), slices.Max(listener.heard))
			}
			talker.say(encode(nil, speech[:codec.SampleRate]))
			if r.run(time.Second); likeness(speech, listener.heard) < 0.9 {
				t.Errorf("%s: a likeness of %.2f", c.Name, likeness(speech, listener.heard))
			}
		})
	}
}

func TestChoicesHoldForOneListenerOnly(t *testing.T) {
	inRig(t, func(r *rig) {
		talker, chooser, other := r.join(stock.PCMU), r.join(stock.PCMU), r.join(stock.PCMU)
		chooser.member.Mute(talker.id, true)
		chooser.line.Personalize()
		talker.member.SetEcho(true)
		talker.line.Personalize()
		talker.say(encode(stock.PCMU, speech))
		r.run(time.Second)
		if !silent(chooser.heard) || silent(other.heard) || silent(talker.heard) {
			t.Errorf("peaks: %d when muted, %d unaffected, %d of the echo", slices.Max(chooser.heard), slices.Max(other.heard), slices.Max(talker.heard))
		}
	})
}

func TestLimitCountsTheEncodersThatMayBeNeeded(t *testing.T) {
	inRig(t, func(r *rig) {
		g := gateway.New(5, r.now)
		one, two := g.Room(r.media), g.Room(r.media)
		talk, listen := func(rtpcodec.Packet, uint8) {}, func(rtpcodec.Packet) {}
		var lines []*gateway.Line
		for i, c := range []struct {
			room    *gateway.Room
			options gateway.Options
			streams int
			err     error
		}{
			{one, gateway.Options{Codec: stock.Opus, Talk: talk, Listen: listen}, 2, nil},
			{one, gateway.Options{Codec: stock.Opus, Listen: listen}, 3, nil},
			{two, gateway.Options{Codec: stock.Opus, Listen: listen}, 4, nil},
			{two, gateway.Options{Codec: stock.PCMU, Talk: talk, Listen: listen}, 4, gateway.ErrFull},
			{one, gateway.Options{Codec: stock.Opus, Listen: listen, Chooses: true}, 5, nil},
			{one, gateway.Options{Codec: stock.Opus, Listen: listen}, 5, nil},
			{one, gateway.Options{Codec: stock.G722, Listen: listen}, 5, gateway.ErrFull},
		} {
			line, err := c.room.Open(c.options)
			if !errors.Is(err, c.err) || g.Streams() != c.streams {
				t.Errorf("line %d: %v, and %d streams", i, err, g.Streams())
			}
			if err == nil {
				lines = append(lines, line)
			}
		}
		for _, line := range lines {
			line.Close()
		}
		if g.Streams() != 0 {
			t.Errorf("%d streams are left", g.Streams())
		}
	})
}

// Each case sends 40 frames of speech, with a sequence and a timestamp that wrap.
func TestStreamsAsSendersMakeThem(t *testing.T) {
	type ticks = [][]rtpcodec.Packet
	change := func(q ticks, from int, f func(*rtpcodec.Packet)) {
		for _, packets := range q[from:] {
			f(&packets[0])
		}
	}
	for name, c := range map[string]struct {
		codec        *stock.Codec
		alter        func(ticks) ticks
		frames, span int // heard, and from the first to the last
		lost         uint32
	}{
		"in order":  {stock.G722, func(q ticks) ticks { return q }, 40, 40, 0},
		"reordered": {stock.G722, func(q ticks) ticks { q[19], q[20] = q[20], q[19]; return q }, 40, 40, 0},
		"doubled":   {stock.PCMU, func(q ticks) ticks { q[9] = slices.Concat(q[9], q[9], q[5]); return q }, 40, 40, 0},
		"lost":      {stock.PCMU, func(q ticks) ticks { q[9], q[20], q[21] = nil, nil, nil; return q }, 40, 40, 3},
		"an outage": {stock.G722, func(q ticks) ticks { clear(q[10:20]); return q }, 34, 40, 10},
		"lost Opus": {stock.Opus, func(q ticks) ticks { q[9] = nil; return q }, 40, 40, 1},
		"late, and then waited for": {stock.PCMU, func(q ticks) ticks {
			q[9], q[13], q[25], q[29] = nil, slices.Concat(q[13], q[9]), nil, slices.Concat(q[29], q[25])
			return q
		}, 40, 40, 1},
		"padding": {stock.PCMU, func(q ticks) ticks {
			padding := rtpcodec.Packet{Sequence: q[9][0].Sequence}
			change(q, 9, func(p *rtpcodec.Packet) { p.Sequence++ })
			q[8] = []rtpcodec.Packet{q[8][0], padding}
			return q
		}, 40, 40, 0},
		"a pause": {stock.PCMA, func(q ticks) ticks {
			change(q, 20, func(p *rtpcodec.Packet) { p.Timestamp += 8000 })
			return slices.Insert(q, 20, make(ticks, 50)...)
		}, 40, 90, 0},
		"a new SSRC": {stock.G722, func(q ticks) ticks {
			change(q, 20, func(p *rtpcodec.Packet) { p.SSRC, p.Timestamp = 7, p.Timestamp+1<<31 })
			return q
		}, 40, 40, 0},
		"a restart": {stock.G722, func(q ticks) ticks {
			change(q, 20, func(p *rtpcodec.Packet) { p.Sequence, p.Timestamp = p.Sequence-8618, p.Timestamp+12345 })
			return slices.Insert(q, 20, make(ticks, 3)...)
		}, 40, 43, 0},
		"10 ms packets": {stock.PCMU, func(q ticks) ticks {
			for i := range q {
				first, second := q[i][0], q[i][0]
				first.Sequence, first.Payload = uint16(2*i), first.Payload[:80]
				second.Sequence, second.Payload, second.Timestamp = uint16(2*i+1), second.Payload[80:], second.Timestamp+80
				q[i] = []rtpcodec.Packet{first, second}
			}
			q[9] = q[9][:1]
			return q
		}, 40, 40, 1},
		"100 ms packets": {stock.G722, func(q ticks) ticks {
			for i := 0; i < len(q); i += 5 {
				q[i][0].Sequence = uint16(i / 5)
				for j := i + 1; j < i+5; j++ {
					q[i][0].Payload, q[j] = append(q[i][0].Payload, q[j][0].Payload...), nil
				}
			}
			return q
		}, 40, 40, 0},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(r *rig) {
				talker, listener := r.join(c.codec), r.join(nil)
				talker.say(encode(c.codec, speech[:40*codec.FrameSamples]))
				change(talker.queue, 0, func(p *rtpcodec.Packet) { p.Sequence, p.Timestamp = p.Sequence-20, p.Timestamp-2000 })
				talker.queue = c.alter(talker.queue)
				r.run(2 * time.Second)
				got := listener.frames
				if span := int(got[len(got)-1]-got[0]) + 1; len(got) != c.frames || span != c.span || !slices.IsSorted(got) {
					t.Errorf("%d frames over %d: %v", len(got), span, got)
				}
				if report := talker.line.Reception()[0]; report.TotalLost != c.lost || (report.FractionLost > 0) != (c.lost > 0) {
					t.Errorf("reported %+v", report)
				}
			})
		})
	}
}

func TestFloodIsNotEncoded(t *testing.T) {
	inRig(t, func(r *rig) {
		encoded := 0
		line := must(r.room.Open(gateway.Options{Codec: stock.PCMU, Talk: func(rtpcodec.Packet, uint8) { encoded++ }}))
		packets := encode(stock.PCMU, speech[:40*codec.FrameSamples])
		for n := range 5000 { // 100 s of audio in one
			packet := packets[n%len(packets)]
			packet.Sequence, packet.Timestamp = uint16(n), uint32(n*160)
			line.Push(packet)
			time.Sleep(200 * time.Microsecond)
		}
		line.Close()
		if encoded < 50 || encoded > 310 || r.Rejected.Load() < 4600 {
			t.Errorf("%d frames were encoded, and %d packets rejected", encoded, r.Rejected.Load())
		}
	})
}

func TestSpeechFollowsAnyPackets(t *testing.T) {
	for seed := range uint64(4) {
		inRig(t, func(r *rig) {
			random, c := rand.New(rand.NewPCG(seed, 0)), stock.Codecs[seed%2]
			talker, listener := r.join(c), r.join(nil)
			for n := range 50 {
				payload := make([]byte, random.IntN(200))
				for i := range payload {
					payload[i] = byte(random.Uint32())
				}
				talker.say([]rtpcodec.Packet{{SSRC: random.Uint32N(20) / 19, Sequence: uint16(n + random.IntN(5)), Timestamp: random.Uint32() >> random.IntN(32), Payload: payload}})
			}
			r.run(2 * time.Second)
			before := len(listener.frames)
			talker.say(encode(c, speech[:40*codec.FrameSamples]))
			if r.run(time.Second); len(listener.frames)-before < 35 {
				t.Errorf("seed %d: %d of 40 frames followed", seed, len(listener.frames)-before)
			}
		})
	}
}

func TestMissingHighBandIsEstimated(t *testing.T) {
	for name, c := range map[string]struct {
		from, to *stock.Codec
		packets  []rtpcodec.Packet
	}{
		"of a G.711 talker": {stock.PCMU, nil, encode(stock.PCMU, speech)},
		"of a cut talker":   {nil, stock.G722, coresOnly(encode(nil, speech))},
	} {
		inRig(t, func(r *rig) {
			talker, listener := r.join(c.from), r.join(c.to)
			talker.say(c.packets)
			r.run(2200 * time.Millisecond)
			original := speech[:2*codec.SampleRate]
			got := highBandLevel(listener.heard) - highBandLevel(original)
			if got < -35 || got > 6 {
				t.Errorf("the high band %s is at %.1f dB", name, got)
			}
		})
	}
}

// highBandLevel is the energy above 5 kHz or so, in dB: that of a high order of difference.
func highBandLevel(pcm []int16) float64 {
	x := dsp.Floats(pcm)
	for range 24 {
		for i := range x[1:] {
			x[i] = (x[i] - x[i+1]) / 2
		}
		x = x[:len(x)-1]
	}
	return 10 * math.Log10(floats.Dot(x, x))
}
