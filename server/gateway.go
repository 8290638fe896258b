package server

import (
	"errors"
	"fmt"

	"github.com/klms-voice/klms/internal/gateway"
	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/internal/stock"
	"github.com/klms-voice/klms/rtpcodec"
	"github.com/klms-voice/klms/server/token"
)

// openLine starts to transcode for a participant, in the directions that it wants and has the right to.
func (p *participant) openLine(c *stock.Codec, talks, listens bool, send func(rtpcodec.Packet)) (*gateway.Line, error) {
	options := gateway.Options{Codec: c, Chooses: p.way == byWebSocket}
	if talks && p.Allows(token.Talk) {
		options.Talk = func(packet rtpcodec.Packet, level uint8) { p.receive(packet, level) }
	}
	if listens && p.Allows(token.Listen) {
		options.Listen = send
	}
	line, err := p.conference.gateway.Open(options)
	if errors.Is(err, gateway.ErrFull) {
		return nil, refusal{signal.ServerFull, fmt.Sprintf(
			"The server is at its limit of %d transcoded streams, so it cannot take a client with %s now. Try again later, or with a client that speaks KLMS.",
			p.server.config.Limits.Transcodes, c.Name)}
	}
	return line, err
}
