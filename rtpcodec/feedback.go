package rtpcodec

import (
	"encoding/binary"
	"errors"
	"math"
	"time"

	"github.com/klms-voice/klms/codec"
)

// ErrFeedback reports bytes that are not a Report or a Plan.
var ErrFeedback = errors.New("klms: malformed report or plan")

// A Report is what a receiver saw since its last one.
type Report struct {
	Packets   int           // due, whether they came or not
	Lost      int           // of those
	Bursts    int           // runs of lost packets
	Late      int           // packets that came after they were counted as lost
	WireBytes int           // received, headers included
	Span      time.Duration // over which they arrived
	Queue     time.Duration // standing delay, above that of the empty link
	Jitter    time.Duration // mean change of delay from one packet to the next
}

// A Plan says how to send on one link. The zero value suits a perfect link.
type Plan struct {
	// LinkKbps is the rate to stay within, headers included, or 0 for no limit.
	LinkKbps float64
	// ExtraFrames is how many frames a packet waits for after its first: 0, 1 or 2.
	ExtraFrames int
	// Parity is the size of the parity against that of what it protects, from 0 to 2.
	Parity float64
	// Spread has bit n set if parity covers the frame n+1 before its packet.
	Spread uint8
	// Window asks the receiver to wait so many frames for parity, if that is more than Spread needs.
	Window int
}

// PayloadKbps is what LinkKbps leaves after the packets' headers, or 0 for no limit.
func (p Plan) PayloadKbps() float64 {
	if p.LinkKbps == 0 {
		return 0
	}
	packetTime := time.Duration(1+p.ExtraFrames) * codec.FrameDuration
	return max(p.LinkKbps-PacketOverhead/bytesIn(packetTime, 1), 1)
}

// On the wire each is a letter, then its fields as unsigned varints.
const (
	reportLetter = 'R'
	planLetter   = 'P'
	// timeUnit is the resolution of the times in a report.
	timeUnit = 100 * time.Microsecond

	maxExtraFrames = 2
	maxParity      = 2
)

// Append appends the report's wire form to dst.
func (r Report) Append(dst []byte) []byte {
	return appendFields(dst, reportLetter, r.Packets, r.Lost, r.Bursts, r.Late, r.WireBytes,
		int(r.Span/timeUnit), int(r.Queue/timeUnit), int(r.Jitter/timeUnit))
}

// ParseReport reads what [Report.Append] wrote.
func ParseReport(data []byte) (Report, error) {
	var f [8]int
	if !parseFields(data, reportLetter, f[:]) || f[1] > f[0] || f[2] > f[1] {
		return Report{}, ErrFeedback
	}
	return Report{
		Packets: f[0], Lost: f[1], Bursts: f[2], Late: f[3], WireBytes: f[4],
		Span: time.Duration(f[5]) * timeUnit, Queue: time.Duration(f[6]) * timeUnit, Jitter: time.Duration(f[7]) * timeUnit,
	}, nil
}

// Append appends the plan's wire form to dst.
func (p Plan) Append(dst []byte) []byte {
	return appendFields(dst, planLetter, int(p.LinkKbps*1000), p.ExtraFrames, int(math.Round(p.Parity*100)), int(p.Spread), p.Window)
}

// ParsePlan reads what [Plan.Append] wrote.
func ParsePlan(data []byte) (Plan, error) {
	var f [5]int
	if !parseFields(data, planLetter, f[:]) || f[1] > maxExtraFrames || f[2] > maxParity*100 || f[3] > math.MaxUint8 || f[4] > maxWindow {
		return Plan{}, ErrFeedback
	}
	return Plan{LinkKbps: float64(f[0]) / 1000, ExtraFrames: f[1], Parity: float64(f[2]) / 100, Spread: uint8(f[3]), Window: f[4]}, nil
}

func appendFields(dst []byte, letter byte, fields ...int) []byte {
	dst = append(dst, letter)
	for _, field := range fields {
		dst = binary.AppendUvarint(dst, uint64(min(max(field, 0), math.MaxInt32)))
	}
	return dst
}

// parseFields ignores what follows the fields, so that later versions can add some.
func parseFields(data []byte, letter byte, fields []int) bool {
	if len(data) == 0 || data[0] != letter {
		return false
	}
	data = data[1:]
	for i := range fields {
		field, size := binary.Uvarint(data)
		if size <= 0 || field > math.MaxInt32 {
			return false
		}
		fields[i], data = int(field), data[size:]
	}
	return true
}
