package gateway

import (
	"sync"

	"github.com/pion/rtcp"

	"github.com/klms-voice/klms/internal/stock"
)

// A reception keeps RFC 3550's statistics of a talker's stream. An Opus sender adds
// its error correction only once it is told of loss.
type reception struct {
	mu       sync.Mutex
	total    rtcp.ReceptionReport
	transit  uint32
	jitter   float64
	received int // since the last report
	lost     int
}

func (r *reception) add(c *stock.Codec, a *arrival, lost int, restarted bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	transit := c.Timestamp(a.at) - a.Timestamp
	if restarted {
		r.total, r.transit = rtcp.ReceptionReport{SSRC: a.SSRC, LastSequenceNumber: uint32(a.Sequence)}, transit
	}
	r.total.LastSequenceNumber += uint32(a.Sequence - uint16(r.total.LastSequenceNumber))
	r.total.TotalLost = min(r.total.TotalLost+uint32(lost), 1<<23-1)
	r.received, r.lost = r.received+1, r.lost+lost
	if change := float64(int32(transit - r.transit)); len(a.Payload) > 0 {
		r.jitter, r.transit = r.jitter+(max(change, -change)-r.jitter)/16, transit
	}
}

func (r *reception) report() []rtcp.ReceptionReport {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.received == 0 {
		return nil
	}
	report := r.total
	report.FractionLost, report.Jitter = uint8(r.lost<<8/(r.lost+r.received)), uint32(r.jitter)
	r.received, r.lost = 0, 0
	return []rtcp.ReceptionReport{report}
}
