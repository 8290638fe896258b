// Package simulate runs calls in virtual time, through the real pipelines and the
// server's real media path. Only the network is a model.
package simulate

import (
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/link"
	"github.com/klms-voice/klms/internal/pipeline"
	"github.com/klms-voice/klms/internal/room"
	"github.com/klms-voice/klms/rtpcodec"
)

const (
	// Step is the resolution of time, and about the block in which a browser plays audio.
	Step        = 2500 * time.Microsecond
	stepSamples = int(Step * codec.SampleRate / time.Second)
)

// A Call is a room and its parties.
type Call struct {
	now     time.Duration
	room    *room.Room
	parties []*Party
}

// NewCall returns an empty Call at time 0.
func NewCall(options room.Options) *Call { return &Call{room: room.New(options)} }

// Now is the time of the next step.
func (c *Call) Now() time.Duration { return c.now }

// PartyOptions describe a participant. Reports and plans are never lost; they
// take the Delay of the link that they are about.
type PartyOptions struct {
	// Microphone fills a frame, or reports false if there is none. It is nil for a listener.
	Microphone func(pcm []int16) bool
	// Speaker is given all that the party hears. It is nil for one that does not listen.
	Speaker          func(pcm []int16)
	Encoder          codec.EncoderOptions
	Receiver         pipeline.ReceiverOptions
	Uplink, Downlink link.Config
}

// A Party is one participant.
type Party struct {
	ID               uint16
	Member           *room.Member
	Sender           *pipeline.Sender
	Receiver         *pipeline.Receiver
	Uplink, Downlink *link.Link
	// Plan is the server's for the downlink.
	Plan rtpcodec.Plan

	options        PartyOptions
	reports, plans *link.Link
	uplinkPlan     rtpcodec.Plan
	captureAt      time.Duration
	sequence       uint16
	pcm            [codec.FrameSamples]int16
}

// Join adds a party, whose first frame is complete 20 ms from now.
func (c *Call) Join(options PartyOptions) *Party {
	p := &Party{
		ID: uint16(len(c.parties) + 1), options: options, captureAt: c.now + codec.FrameDuration,
		Sender: pipeline.NewSender(options.Encoder), Receiver: pipeline.NewReceiver(options.Receiver),
		Uplink: link.New(options.Uplink), Downlink: link.New(options.Downlink),
		reports: link.New(link.Config{Delay: options.Downlink.Delay}), plans: link.New(link.Config{Delay: options.Uplink.Delay}),
	}
	p.Member = c.room.Join(p.ID, func(packet rtpcodec.Packet) {
		if options.Speaker != nil {
			p.Downlink.Send(c.now, packet)
		}
	})
	c.parties = append(c.parties, p)
	return p
}

// Advance runs the call for a time. An error means that our own parts disagree.
func (c *Call) Advance(d time.Duration) error {
	for end := c.now + d; c.now < end; c.now += Step {
		for _, p := range c.parties {
			if err := p.talk(c.now); err != nil {
				return err
			}
		}
		c.room.Flush(c.now)
		for _, p := range c.parties {
			if err := p.listen(c.now); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Party) talk(now time.Duration) error {
	if p.options.Microphone == nil {
		return nil
	}
	for _, plan := range p.plans.Arrivals(now) {
		if err := p.Sender.Control(plan.Payload); err != nil {
			return err
		}
	}
	if err := p.capture(now); err != nil {
		return err
	}
	for _, packet := range p.Uplink.Arrivals(now) {
		plan, err := p.Member.Receive(now, packet, p.Sender.Stats().Level)
		if err != nil {
			return err
		}
		if plan != p.uplinkPlan {
			p.uplinkPlan = plan
			p.plans.Send(now, rtpcodec.Packet{Payload: plan.Append(nil)})
		}
	}
	return nil
}

func (p *Party) capture(now time.Duration) error {
	if now < p.captureAt {
		return nil
	}
	p.captureAt += codec.FrameDuration
	if !p.options.Microphone(p.pcm[:]) {
		return nil
	}
	payload, err := p.Sender.Encode(p.pcm[:])
	if len(payload) > 0 {
		p.Uplink.Send(now, rtpcodec.Packet{Sequence: p.sequence, Timestamp: rtpcodec.Timestamp(now), Payload: payload})
		p.sequence++
	}
	return err
}

func (p *Party) listen(now time.Duration) error {
	if p.options.Speaker == nil {
		return nil
	}
	for arrival, packet := range p.Downlink.Arrivals(now) {
		if err := p.Receiver.Push(arrival, packet); err != nil {
			return err
		}
	}
	p.Receiver.Read(now, p.pcm[:stepSamples])
	p.options.Speaker(p.pcm[:stepSamples])
	if report := p.Receiver.Feedback(now); len(report) > 0 {
		p.reports.Send(now, rtpcodec.Packet{Payload: report})
	}
	for _, packet := range p.reports.Arrivals(now) {
		report, err := rtpcodec.ParseReport(packet.Payload)
		if err != nil {
			return err
		}
		p.Plan = p.Member.Report(now, report)
	}
	return nil
}
