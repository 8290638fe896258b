package adapt

import (
	"time"

	"github.com/pion/rtcp"

	"github.com/klms-voice/klms/rtpcodec"
)

const (
	// ntpEpochOffset is the seconds from 1900 to 1970.
	ntpEpochOffset = 2208988800
	// minPackets leaves out the reports on a stream that is mostly paused.
	minPackets = 20
)

// receptions measures a link from the receiver reports on one stream. They are seconds
// apart, and show a queue only through the round trip of a sender report.
type receptions struct {
	totals
	recent [256]totals // by sequence number: the totals once that packet was sent

	last         totals
	lastReport   rtcp.ReceptionReport
	lastAt       time.Time
	quickestTrip time.Duration
}

type totals struct {
	packets, bytes int64
	sequence       uint16
}

func (r *receptions) add(sequence uint16, size int) {
	r.totals = totals{r.packets + 1, r.bytes + int64(size), sequence}
	r.recent[int(sequence)%len(r.recent)] = r.totals
}

func (r *receptions) report(now time.Time, block rtcp.ReceptionReport) (report rtpcodec.Report, ok bool) {
	until := r.recent[int(block.LastSequenceNumber)%len(r.recent)]
	if until.sequence != uint16(block.LastSequenceNumber) || until.packets <= r.last.packets {
		return report, false
	}
	sent, bytes := int(until.packets-r.last.packets), int(until.bytes-r.last.bytes)
	// The subscriber also counts as lost what the publisher's link lost, which was never sent.
	received := int(block.LastSequenceNumber-r.lastReport.LastSequenceNumber) - int(int32(block.TotalLost-r.lastReport.TotalLost)<<8>>8)
	received = min(max(received, 0), sent)
	report = rtpcodec.Report{
		Packets: sent, Lost: sent - received, Bursts: sent - received, Span: now.Sub(r.lastAt),
		WireBytes: (bytes/sent + rtpcodec.PacketOverhead) * received, Queue: r.queue(now, block),
	}
	ok = !r.lastAt.IsZero() && sent >= minPackets
	r.last, r.lastReport, r.lastAt = until, block, now
	return report, ok
}

func (r *receptions) queue(now time.Time, block rtcp.ReceptionReport) time.Duration {
	// These times are in 1/65536 s.
	clock := uint32(now.Unix()+ntpEpochOffset)<<16 | uint32(int64(now.Nanosecond())<<16/int64(time.Second))
	trip := max(time.Duration(int32(clock-block.LastSenderReport-block.Delay))*time.Second>>16, 1)
	if block.LastSenderReport == 0 {
		return 0
	}
	if r.quickestTrip == 0 || trip < r.quickestTrip {
		r.quickestTrip = trip
	}
	return trip - r.quickestTrip
}
