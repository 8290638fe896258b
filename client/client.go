// Package client joins a klms room from Go, over the same WebRTC and the same
// pipelines as the browser. All PCM is 16 kHz mono.
//
// [Dial] joins, [Client.Play] talks and [Client.Listen] hears. Encoding has a
// goroutine of its own, and so has the decoding of each talker.
package client

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/coder/websocket"
	"go.uber.org/zap"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/link"
	"github.com/klms-voice/klms/internal/pipeline"
	"github.com/klms-voice/klms/internal/rtc"
	"github.com/klms-voice/klms/internal/signal"
)

// ErrClosed reports that the call was ended by Close.
var ErrClosed = errors.New("klms: the call is closed")

type (
	// An Impairment is a simulated bad link. The zero value is none.
	Impairment = link.Config
	// A Participant is someone in the room.
	Participant = signal.Participant
)

// Options configure a Client. The zero value suits a conversation.
type Options struct {
	Name string
	// NoDTX sends frames through pauses too.
	NoDTX bool
	// Backward uses the codec's backward mode, which needs links without loss.
	Backward bool
	// MinDelay is the least time that a frame is buffered; 0 means 20 ms.
	MinDelay time.Duration

	// NoDecode receives and buffers as usual but plays silence, to spare a load test's CPU.
	NoDecode bool
	// Uplink and Downlink impair the packets sent and received.
	Uplink, Downlink Impairment
	// OnCapture and OnPlay, if set, are told when each frame was complete at its
	// talker, and when it starts to play here. Frame numbers wrap after 5.12 s. Both
	// must be quick and must not call the Client; OnPlay runs on several goroutines.
	OnCapture func(number uint8, at time.Time)
	OnPlay    func(talker uint16, number uint8, at time.Time)
}

// Stats describes a call.
type Stats struct {
	Sent     pipeline.SenderStats
	Received pipeline.ReceiverStats
	Talkers  []pipeline.TalkerStats // those being heard
}

// A Client is one participant in a room. It is safe for concurrent use.
type Client struct {
	options  Options
	id       uint16
	epoch    time.Time
	socket   *websocket.Conn
	endpoint *rtc.Endpoint
	peer     *rtc.Peer
	life     context.Context
	end      context.CancelCauseFunc
	running  sync.WaitGroup
	closing  sync.Once

	captured chan capturedFrame
	feedback chan []byte

	sendMu sync.Mutex
	sender *pipeline.Sender

	receiveMu sync.Mutex
	receiver  *pipeline.Receiver

	rosterMu sync.Mutex
	roster   map[uint16]Participant
	speaking []uint16
}

// Dial joins the room at a link such as http://localhost:8080/r/lobby, and returns
// once audio can flow. ctx bounds only the joining. The Client must be closed.
func Dial(ctx context.Context, roomURL string, options Options) (*Client, error) {
	if err := errors.Join(options.Uplink.Check(), options.Downlink.Check()); err != nil {
		return nil, err
	}
	c := newClient(options)
	if err := c.connect(ctx, roomURL); err != nil {
		c.Close()
		return nil, fmt.Errorf("%s: %w", roomURL, err)
	}
	c.running.Go(c.encode)
	c.running.Go(c.sendFeedback)
	return c, nil
}

func newClient(options Options) *Client {
	c := &Client{
		options: options, epoch: time.Now(), roster: map[uint16]Participant{},
		captured: make(chan capturedFrame, capturedQueue), feedback: make(chan []byte, feedbackQueue),
		sender: pipeline.NewSender(codec.EncoderOptions{DTX: !options.NoDTX, Backward: options.Backward}),
	}
	c.life, c.end = context.WithCancelCause(context.Background())
	receiving := pipeline.ReceiverOptions{MinDelay: options.MinDelay, NoDecode: options.NoDecode}
	if options.OnPlay != nil {
		receiving.OnPlay = func(talker uint16, number int64, at time.Duration) {
			options.OnPlay(talker, uint8(number), c.epoch.Add(at))
		}
	}
	c.receiver = pipeline.NewReceiver(receiving)
	c.receiver.Impair(options.Downlink)
	return c
}

func (c *Client) connect(ctx context.Context, roomURL string) (err error) {
	if c.socket, err = openSocket(ctx, roomURL); err != nil {
		return err
	}
	if c.endpoint, err = rtc.Listen(0, false, zap.NewNop()); err != nil {
		return err
	}
	if c.peer, err = c.endpoint.NewPeer(c.receive); err != nil {
		return err
	}
	if err := c.join(ctx); err != nil {
		return err
	}
	c.running.Go(func() { c.end(c.readMessages()) })
	c.running.Go(func() {
		<-c.peer.Ended()
		c.end(errors.New("the audio connection was lost"))
	})
	select {
	case <-c.peer.Connected():
		return nil
	case <-c.life.Done():
		return c.Err()
	case <-ctx.Done():
		return fmt.Errorf("connecting the audio: %w", ctx.Err())
	}
}

// ID is the Client's number in the room.
func (c *Client) ID() uint16 { return c.id }

// Done is closed when the call has ended, and Err then says why.
func (c *Client) Done() <-chan struct{} { return c.life.Done() }

// Err is nil while the call lasts.
func (c *Client) Err() error { return context.Cause(c.life) }

// Stats describes the call now.
func (c *Client) Stats() Stats {
	var stats Stats
	c.sendMu.Lock()
	stats.Sent = c.sender.Stats()
	c.sendMu.Unlock()
	c.receiveMu.Lock()
	defer c.receiveMu.Unlock()
	stats.Received = c.receiver.Stats()
	for _, t := range c.receiver.Talkers() {
		stats.Talkers = append(stats.Talkers, t.Stats())
	}
	return stats
}

// Close leaves the room.
func (c *Client) Close() {
	c.closing.Do(func() {
		c.end(ErrClosed)
		// An error in hanging up means that the other end has gone already.
		if c.socket != nil {
			_ = c.socket.Close(websocket.StatusNormalClosure, "")
		}
		if c.peer != nil {
			_ = c.peer.Close()
		}
		if c.endpoint != nil {
			_ = c.endpoint.Close()
		}
		c.running.Wait()
	})
}

func (c *Client) now() time.Duration { return time.Since(c.epoch) }

// sleepUntil waits for a time on the Client's clock.
func (c *Client) sleepUntil(ctx context.Context, timer *time.Timer, at time.Duration) error {
	timer.Reset(at - c.now())
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-c.life.Done():
		return c.Err()
	}
}
