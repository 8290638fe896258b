//go:build unix

// These benchmarks measure the CPU of the gateway's streams, in real time, with their
// goroutines, timers and rooms and without the network:
//
//	go test -bench . ./bench/gateway
package gateway_test

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/gateway"
	"github.com/klms-voice/klms/internal/room"
	"github.com/klms-voice/klms/internal/stock"
	"github.com/klms-voice/klms/internal/testsignal"
	"github.com/klms-voice/klms/rtpcodec"
)

// rooms each have one stream, so that they share nothing.
const rooms = 20

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// payloads codes synthetic speech, in KLMS without DTX if there is no stock codec.
func payloads(c *stock.Codec) (all [][]byte) {
	encode := codec.NewEncoder(codec.EncoderOptions{}).Encode
	if c != nil {
		encode = c.NewEncoder().Encode
	}
	for pcm := testsignal.Speech(1, 10*time.Second); len(pcm) >= codec.FrameSamples; pcm = pcm[codec.FrameSamples:] {
		payload := slices.Clone(must(encode(nil, pcm[:codec.FrameSamples])))
		if c == nil {
			payload = rtpcodec.Payloader{}.Payload(rtpcodec.MaxPayloadBytes, payload)[0]
		}
		all = append(all, payload)
	}
	return all
}

// A setup fills a room, and returns what to do for each of its frames.
type setup func(media *room.Room, r *gateway.Room, now func() time.Duration) (step func(frame int))

func measure(b *testing.B, setUp setup) {
	epoch := time.Now()
	now := func() time.Duration { return time.Since(epoch) }
	g := gateway.New(1<<20, now)
	var steps []func(int)
	for range rooms {
		media := room.New(room.Options{})
		steps = append(steps, setUp(media, g.Room(media), now))
		time.Sleep(codec.FrameDuration / rooms) // real rooms are out of step
	}
	frames, start, before := 0, time.Now(), cpuTime()
	for ; b.Loop(); frames++ {
		for i, step := range steps {
			time.Sleep(time.Until(start.Add(time.Duration(frames*rooms+i) * codec.FrameDuration / rooms)))
			step(frames)
		}
	}
	perFrame := float64(cpuTime()-before) / float64(frames*rooms)
	if lost := g.Dropped.Load() + g.Rejected.Load(); lost > 0 {
		b.Fatalf("%d packets were not transcoded", lost)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(perFrame/1000, "µs/frame")
	b.ReportMetric(100*perFrame/float64(codec.FrameDuration), "%core")
}

// klmsTalkers adds talkers who never pause.
func klmsTalkers(media *room.Room, now func() time.Duration, count int, speech [][]byte) func(int) {
	var members []*room.Member
	for i := range count {
		members = append(members, media.Join(uint16(1+i), nil))
	}
	return func(frame int) {
		for i, m := range members {
			packet := rtpcodec.Packet{Sequence: uint16(frame), Timestamp: uint32(frame * rtpcodec.FrameTicks), Payload: speech[(frame+100*i)%len(speech)]}
			must(m.Receive(now(), packet, room.UnknownLevel))
		}
	}
}

// BenchmarkNoGateway is a KLMS talker alone: the part of the others' figures that is not the gateway's.
func BenchmarkNoGateway(b *testing.B) {
	speech := payloads(nil)
	measure(b, func(media *room.Room, _ *gateway.Room, now func() time.Duration) func(int) {
		return klmsTalkers(media, now, 1, speech)
	})
}

func BenchmarkTalker(b *testing.B) {
	for _, c := range []*stock.Codec{stock.Opus, stock.G722, stock.PCMU} {
		speech := payloads(c)
		b.Run(c.Name, func(b *testing.B) {
			measure(b, func(media *room.Room, r *gateway.Room, now func() time.Duration) func(int) {
				member := media.Join(1, nil)
				line := must(r.Open(gateway.Options{Codec: c, Talk: func(p rtpcodec.Packet, level uint8) { must(member.Receive(now(), p, level)) }}))
				b.Cleanup(line.Close)
				return func(frame int) {
					timestamp := c.Timestamp(time.Duration(frame) * codec.FrameDuration)
					line.Push(rtpcodec.Packet{Sequence: uint16(frame), Timestamp: timestamp, Payload: speech[frame%len(speech)]})
				}
			})
		})
	}
}

func BenchmarkMix(b *testing.B) {
	speech := payloads(nil)
	for _, c := range []*stock.Codec{stock.Opus, stock.G722, stock.PCMU} {
		for _, size := range []struct{ talkers, listeners int }{{0, 1}, {1, 1}, {3, 1}, {3, 100}} {
			b.Run(fmt.Sprintf("%s/%d talkers/%d listeners", c.Name, size.talkers, size.listeners), func(b *testing.B) {
				measure(b, func(media *room.Room, r *gateway.Room, now func() time.Duration) func(int) {
					for i := range size.listeners {
						line := must(r.Open(gateway.Options{Codec: c, Listen: func(rtpcodec.Packet) {}}))
						line.Start(uint16(10 + i))
						b.Cleanup(line.Close)
					}
					return klmsTalkers(media, now, size.talkers, speech)
				})
			})
		}
	}
}
