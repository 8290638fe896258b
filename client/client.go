// Package client joins a klms room from Go, over the same WebRTC and the same
// pipelines as the browser. All PCM is 16 kHz mono.
//
// [Dial] joins. [Client.Play] talks and [Client.Listen] hears, both in real time;
// a sound card, which has a clock of its own, uses [Client.Capture] and
// [Client.Render] instead. Encoding has a goroutine, and so has the decoding of
// each talker.
//
// A call outlives its connections. After a restart of the server, a change of
// network or a draining node, the Client joins again and restores its settings.
// Meanwhile what it says is dropped and it hears silence.
package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/crew"
	"github.com/klms-voice/klms/internal/link"
	"github.com/klms-voice/klms/internal/pipeline"
	"github.com/klms-voice/klms/internal/signal"
)

// ErrClosed reports that the call was ended by Close.
var ErrClosed = errors.New("klms: the call is closed")

type (
	// An Impairment is a simulated bad link. The zero value is none.
	Impairment = link.Config
	// A Participant is someone in the room.
	Participant = signal.Participant
	// SenderStats counts what a Client has sent.
	SenderStats = pipeline.SenderStats
	// ReceiverStats counts what a Client has received.
	ReceiverStats = pipeline.ReceiverStats
	// TalkerStats describes what one talker is playing now.
	TalkerStats = pipeline.TalkerStats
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
	// NoReconnect ends the call with its first connection.
	NoReconnect bool

	// NoDecode receives and buffers as usual but plays silence, to spare a load test's CPU.
	NoDecode bool
	// Uplink and Downlink impair the packets sent and received.
	Uplink, Downlink Impairment
	// OnCapture and OnPlay, if set, are told when each frame was complete at its
	// talker, and when it starts to play here. Frame numbers wrap after 5.12 s, and
	// agree only until the listener reconnects. Both must be quick, and may call no method
	// but Participant. OnPlay runs on several goroutines.
	OnCapture func(number uint8, at time.Time)
	OnPlay    func(talker uint16, number uint8, at time.Time)
}

// Stats describes a call.
type Stats struct {
	Sent     SenderStats
	Received ReceiverStats
	Talkers  []TalkerStats // those being heard

	Reconnects int
	// Interruption is why the Client is without a connection now, or nil.
	Interruption error
}

// A Client is one participant in a room. It is safe for concurrent use.
type Client struct {
	options Options
	room    roomLink
	session string // tells the server that a new connection replaces the last
	epoch   time.Time
	life    context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup
	closing sync.Once

	connection atomic.Pointer[connection] // the last that was welcomed
	reconnects atomic.Int64

	captured chan capturedFrame
	capture  captureClock
	feedback chan []byte

	sendMu sync.Mutex
	sender *pipeline.Sender

	receiveMu  sync.Mutex
	receiver   *pipeline.Receiver
	decoders   crew.Crew[*pipeline.Talker]
	renderedTo time.Duration

	roster roster
	wishes wishes
}

// Dial joins the room at a link such as http://localhost:8080/r/lobby, and returns
// once audio can flow. A token in the link is kept out of all errors. ctx bounds
// only the joining. The Client must be closed.
func Dial(ctx context.Context, roomURL string, options Options) (*Client, error) {
	if err := errors.Join(options.Uplink.Check(), options.Downlink.Check()); err != nil {
		return nil, err
	}
	room, err := parseLink(roomURL)
	if err != nil {
		return nil, err
	}
	c := newClient(room, options)
	if err := c.connect(ctx); err != nil {
		c.Close()
		return nil, fmt.Errorf("%s: %w", room.url, err)
	}
	c.running.Go(c.encode)
	c.running.Go(c.sendFeedback)
	c.running.Go(func() { c.end(c.stayConnected()) })
	return c, nil
}

func newClient(room roomLink, options Options) *Client {
	c := &Client{
		options: options, room: room, session: rand.Text(), epoch: time.Now(),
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

// Link is the room's link without its token, and so fit to show or log.
func (c *Client) Link() string { return c.room.url.String() }

// Done is closed when the call has ended, and Err then says why.
func (c *Client) Done() <-chan struct{} { return c.life.Done() }

// Err is nil while the call lasts.
func (c *Client) Err() error { return context.Cause(c.life) }

// Stats describes the call now.
func (c *Client) Stats() Stats {
	stats := Stats{Reconnects: int(c.reconnects.Load()), Interruption: context.Cause(c.connection.Load().life)}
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
		c.running.Wait()
		c.receiveMu.Lock()
		defer c.receiveMu.Unlock()
		c.decoders.Stop()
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
