package rtpcodec

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/testframes"
)

var update = flag.Bool("update", false, "write the golden packets anew, for a new version of the format")

const (
	goldenPath   = "testdata/version1.txt"
	packetFormat = "packet %d %d %x\n"
)

// Every release must read these packets as version 1 did.
func TestGoldenPackets(t *testing.T) {
	if *update {
		require.NoError(t, os.WriteFile(goldenPath, []byte(transcript(t, goldenPackets())), 0o644))
	}
	file, err := os.ReadFile(goldenPath)
	require.NoError(t, err)
	want := strings.ReplaceAll(string(file), "\r", "")
	var packets []Packet
	for line := range strings.Lines(want) {
		var p Packet
		if _, err := fmt.Sscanf(line, packetFormat, &p.Sequence, &p.Timestamp, &p.Payload); err == nil {
			packets = append(packets, p)
		}
	}
	require.Equal(t, want, transcript(t, packets))
	require.Greater(t, strings.Count(want, "recovered"), 10)
}

// transcript lists each packet, and then the frames that it gives.
func transcript(t *testing.T, packets []Packet) string {
	var text strings.Builder
	var d Depacketizer
	for _, p := range packets {
		fmt.Fprintf(&text, packetFormat, p.Sequence, p.Timestamp, p.Payload)
		frames, err := d.Push(elapsed(packets[0].Timestamp, p.Timestamp), p)
		require.NoError(t, err)
		for _, f := range frames {
			kind := "frame"
			if f.Recovered {
				kind = "recovered"
			} else if len(f.Data) == 0 {
				fmt.Fprintf(&text, "end %d %d\n", f.Talker, f.Number)
				continue
			}
			fmt.Fprintf(&text, "%s %d %d %x\n", kind, f.Talker, f.Number, f.Data)
		}
	}
	return text.String()
}

// goldenPackets has every size of talker number, each kind of plan, pauses, loss, and
// the wrap of all three counters.
func goldenPackets() (packets []Packet) {
	const firstFrame = 240
	talkers := []uint16{3, 200, 1000}
	plans := []Plan{
		{}, {Parity: 1, Spread: 0b1, Window: 4}, {Parity: 1, Spread: 0b1111},
		{Parity: 1, Spread: 0b1000}, {ExtraFrames: 2, Parity: 1, Spread: 0b111},
	}
	p := NewPacketizer()
	p.Request(24)
	sequence := uint16(65520)
	for n := range 10 * len(plans) {
		now := time.Duration(n) * codec.FrameDuration
		p.SetPlan(plans[n/10])
		for i, talker := range talkers {
			switch stop := 50 - 17*i; {
			case n < stop:
				p.Add(now, talker, int64(firstFrame+n), codec.Truncate(testframes.Speech(n+40*i), 1+n%3))
			case n == stop && i == 1:
				p.Add(now, talker, int64(firstFrame+n), testframes.Silence())
			case n == stop:
				p.End(now, talker)
			}
		}
		if payload := p.Next(now, nil); len(payload) > 0 {
			if sequence++; n < 8 || n%5 != 2 {
				packets = append(packets, Packet{Sequence: sequence, Timestamp: Timestamp(now) - 20*FrameTicks, Payload: payload})
			}
		}
	}
	return packets
}
