package server

import (
	"fmt"
	"time"

	"github.com/pion/rtcp"
	"go.uber.org/zap"

	"github.com/klms-voice/klms/internal/gateway"
	"github.com/klms-voice/klms/internal/rtc"
	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/rtpcodec"
)

const (
	// The first RTCP report comes early, as RFC 3550 allows.
	firstReportAfter = time.Second
	reportInterval   = 5 * time.Second
)

// A call is a participant's WebRTC connection, whichever way it was signalled.
type call struct {
	*participant
	// onPlan, if set, is told each new plan for a KLMS uplink.
	onPlan func(rtpcodec.Plan)

	offer      *rtc.Offer
	peer       *rtc.Peer
	line       *gateway.Line // nil for KLMS
	uplinkPlan rtpcodec.Plan // used only by receiveMedia
}

func badOffer(err error) error {
	return refusal{signal.BadOffer, fmt.Sprintf("The server cannot use the offer: %.200s.", err)}
}

// answer joins the room, as participant.join does. Whatever it returns, hangUp must follow.
func (c *call) answer(offer *rtc.Offer, name, session string) (answer string, err error) {
	c.offer = offer
	if c.peer, err = c.server.endpoint.NewPeer(c.receiveMedia); err != nil {
		return "", err
	}
	hear := c.server.sendingTo(c.peer)
	if offer.Stock != nil {
		if c.line, err = c.openLine(offer.Stock, offer.Sends, offer.Receives, hear); err != nil {
			return "", err
		}
		hear = c.line.Hear
	}
	if !offer.Receives {
		hear = nil
	}
	if answer, err = c.peer.Answer(c.ctx, offer, c.candidates); err != nil {
		return "", badOffer(err)
	}
	return answer, c.join(name, session, hear)
}

// serve returns why the call ended. Meanwhile it hands each of the messages to handle,
// and calls tick every few seconds.
func (c *call) serve(messages <-chan message, handle func(message) error, tick func()) error {
	connected := c.peer.Connected()
	timer := time.NewTimer(reportInterval)
	defer timer.Stop()
	for {
		select {
		case m := <-messages:
			if err := handle(m); err != nil {
				return err
			}
		case <-connected:
			connected = nil
			c.connect(c.offer.MimeType())
			if c.line != nil {
				c.line.Start(c.who.ID)
			}
			timer.Reset(firstReportAfter)
		case <-timer.C:
			tick()
			c.report()
			timer.Reset(reportInterval)
		case <-c.peer.Ended():
			return errMediaLost
		case <-c.ctx.Done():
			return c.ctx.Err()
		}
	}
}

func (c *call) report() {
	timestamp := rtpcodec.Timestamp
	var reception []rtcp.ReceptionReport
	if c.line != nil {
		timestamp, reception = c.offer.Stock.Timestamp, c.line.Reception()
	}
	if err := c.peer.SendReport(time.Now(), timestamp(c.server.now()), reception); err != nil {
		c.log().Debug("cannot send an RTCP report", zap.Error(err))
	}
}

// chose notes that the listener has turned a pin, a mute or its echo on or off.
func (c *call) chose(on bool) {
	if on && c.line != nil {
		c.line.Personalize()
	}
}

func (c *call) hangUp() {
	if c.line != nil {
		c.line.Close()
	}
	if c.peer != nil {
		_ = c.peer.Close() // the client may have closed it first
	}
}

func (c *call) receiveMedia(packet rtpcodec.Packet, level uint8) {
	if c.line != nil {
		c.line.Push(packet)
	} else if plan, ok := c.receive(packet, level); ok && plan != c.uplinkPlan && c.onPlan != nil {
		c.uplinkPlan = plan
		c.onPlan(plan)
	}
}

// sendingTo returns a function that touches nothing of a call but its peer, since a big room calls many in a row.
func (s *Server) sendingTo(peer *rtc.Peer) func(rtpcodec.Packet) {
	return func(packet rtpcodec.Packet) {
		if peer.Send(packet, rtc.NoLevel) {
			s.packetsOut.Add(1)
		}
	}
}
