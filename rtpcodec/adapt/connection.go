package adapt

import (
	"strings"
	"sync"
	"time"

	"github.com/pion/interceptor"
	"github.com/pion/rtcp"

	"github.com/klms-voice/klms/rtpcodec"
)

const (
	// minShareKbps carries a talker's cores at one frame a packet. Below it a Packetizer would count on longer packets.
	minShareKbps = 42
	// talkingGap is how long after its last speech a stream keeps its share of the link.
	talkingGap = 200 * time.Millisecond
)

// A connection is the interceptor of one peer connection, whose streams share a link.
type connection struct {
	interceptor.NoOp
	adapter *Adapter
	epoch   time.Time

	mu         sync.Mutex
	streams    map[uint32]*stream
	arrivals   *arrivals // nil until a packet with a transport-wide number is sent
	controller rtpcodec.Controller
	plan       rtpcodec.Plan
	plannedAt  time.Duration
	talking    map[*stream]time.Duration // when each last had speech
}

func newConnection(a *Adapter) *connection {
	return &connection{adapter: a, epoch: time.Now(), streams: map[uint32]*stream{}, talking: map[*stream]time.Duration{}}
}

func (c *connection) now() time.Duration { return time.Since(c.epoch) }

func (c *connection) BindLocalStream(info *interceptor.StreamInfo, writer interceptor.RTPWriter) interceptor.RTPWriter {
	if !strings.EqualFold(info.MimeType, rtpcodec.MimeType) {
		return writer
	}
	s := newStream(c, info, writer)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.streams[info.SSRC] = s
	c.adapter.streams.Store(info.SSRC, s)
	return s
}

func (c *connection) UnbindLocalStream(info *interceptor.StreamInfo) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forget(info.SSRC)
}

func (c *connection) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for ssrc := range c.streams {
		c.forget(ssrc)
	}
	return nil
}

func (c *connection) forget(ssrc uint32) {
	c.adapter.streams.CompareAndDelete(ssrc, c.streams[ssrc])
	delete(c.talking, c.streams[ssrc])
	delete(c.streams, ssrc)
}

func (c *connection) BindRTCPReader(reader interceptor.RTCPReader) interceptor.RTCPReader {
	return interceptor.RTCPReaderFunc(func(buf []byte, attributes interceptor.Attributes) (int, interceptor.Attributes, error) {
		n, attributes, err := reader.Read(buf, attributes)
		if err != nil {
			return n, attributes, err
		}
		if attributes == nil {
			attributes = interceptor.Attributes{}
		}
		packets, _ := attributes.GetRTCPPackets(buf[:n]) // the program may still want what does not parse
		c.learn(packets)
		return n, attributes, nil
	})
}

func (c *connection) learn(packets []rtcp.Packet) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, packet := range packets {
		switch p := packet.(type) {
		case *rtcp.TransportLayerCC:
			if c.arrivals != nil {
				c.arrivals.learn(p, c.update)
			}
		case *rtcp.ReceiverReport:
			c.learnReception(p.Reports)
		case *rtcp.SenderReport:
			c.learnReception(p.Reports)
		}
	}
}

// learnReception is for a subscriber that sends no transport-wide feedback.
func (c *connection) learnReception(reports []rtcp.ReceptionReport) {
	if c.arrivals != nil && c.arrivals.reported {
		return
	}
	for _, block := range reports {
		if s := c.streams[block.SSRC]; s != nil {
			if report, ok := s.sent.report(time.Now(), block); ok && c.now()-c.plannedAt > report.Span/2 {
				report.WireBytes *= c.talkers() // one talker's report stands for the whole link
				c.update(report)
			}
		}
	}
}

func (c *connection) update(report rtpcodec.Report) {
	c.plannedAt = c.now()
	c.plan = c.controller.Update(c.plannedAt, report)
}

// talkers counts the streams that share the link now, and at least one.
func (c *connection) talkers() int {
	now := c.now()
	for s, at := range c.talking {
		if now-at > talkingGap {
			delete(c.talking, s)
		}
	}
	return max(len(c.talking), 1)
}

// share is the plan for one stream.
func (c *connection) share() rtpcodec.Plan {
	plan := c.plan
	if plan.ExtraFrames = 0; plan.LinkKbps > 0 {
		plan.LinkKbps = max(plan.LinkKbps/float64(c.talkers()), minShareKbps)
	}
	return plan
}
