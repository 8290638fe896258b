//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/rtc"
	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/rtpcodec"
	"github.com/klms-voice/klms/server"
)

// speechLevel is the audio level of every talker, in -dBov.
const speechLevel = 25

var klms = system{"klms", func() (http.Handler, error) { return server.New(server.Config{}) }, joinKLMS}

// A klmsClient stops at the Depacketizer, so that thousands fit beside the server.
// It reports on its link as any client does.
type klmsClient struct {
	socket       *websocket.Conn
	endpoint     *rtc.Endpoint
	peer         *rtc.Peer
	packetizer   *rtpcodec.Packetizer
	depacketizer rtpcodec.Depacketizer
	epoch        time.Time
	heard        func(talker int, number uint8)
}

func joinKLMS(ctx context.Context, address string, seat seat, heard func(talker int, number uint8)) (client, error) {
	c := &klmsClient{packetizer: rtpcodec.NewPacketizer(), epoch: time.Now(), heard: heard}
	var err error
	url := fmt.Sprintf("ws://%s/r/%d%s", address, seat.room, signal.SocketSuffix)
	if c.socket, _, err = websocket.Dial(ctx, url, nil); err != nil { //nolint:bodyclose // Dial closes it
		return nil, err
	}
	c.socket.SetReadLimit(-1)
	if c.endpoint, err = rtc.NewClient(); err != nil {
		return nil, err
	}
	if c.peer, err = c.endpoint.NewPeer(c.receive); err != nil {
		return nil, err
	}
	return c, c.negotiate(ctx)
}

func (c *klmsClient) negotiate(ctx context.Context) error {
	offer, err := c.peer.Offer()
	if err != nil {
		return err
	}
	var welcome struct{ SDP, Reason string }
	if err := errors.Join(wsjson.Write(ctx, c.socket, signal.Message{Type: signal.Join, SDP: offer}), wsjson.Read(ctx, c.socket, &welcome)); err != nil {
		return err
	}
	if welcome.SDP == "" {
		return errors.New(welcome.Reason)
	}
	go c.discardMessages()
	if err := c.peer.Accept(welcome.SDP); err != nil {
		return err
	}
	select {
	case <-c.peer.Connected():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *klmsClient) discardMessages() {
	for {
		_, message, err := c.socket.Reader(context.Background())
		if err != nil {
			return
		}
		_, _ = io.Copy(io.Discard, message) // the next Reader fails too
	}
}

// receive treats any error as loss, which the results show.
func (c *klmsClient) receive(packet rtpcodec.Packet, _ uint8) {
	now := time.Since(c.epoch)
	frames, _ := c.depacketizer.Push(now, packet)
	for _, f := range frames {
		if len(f.Data) > 0 {
			c.heard(int(f.Talker)-1, uint8(f.Number))
		}
	}
	if report, due := c.depacketizer.Report(now); due {
		_ = c.socket.Write(context.Background(), websocket.MessageBinary, report.Append(nil))
	}
}

func (c *klmsClient) send(number int, frame []byte) error {
	now := time.Duration(number) * codec.FrameDuration
	c.packetizer.Add(now, 0, int64(number), frame)
	c.peer.Send(rtpcodec.Packet{Sequence: uint16(number), Timestamp: rtpcodec.Timestamp(now), Payload: c.packetizer.Next(now, nil)}, speechLevel)
	return nil // a failure shows as loss
}

func (c *klmsClient) port() int { return c.endpoint.Port() }

func (c *klmsClient) close() {
	_, _, _ = c.socket.CloseNow(), c.peer.Close(), c.endpoint.Close() // the server has gone already
}
