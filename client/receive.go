package client

import (
	"context"
	"slices"
	"time"

	"github.com/coder/websocket"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/pipeline"
	"github.com/klms-voice/klms/rtpcodec"
)

const (
	// listenStep is the length of the audio that Listen hands over at a time.
	listenStep = 10 * time.Millisecond
	// feedbackQueue is how many reports may wait for the socket; later ones are dropped.
	feedbackQueue = 8
	// A sound card asks for audio in bursts. Its clock is pulled towards ours by
	// one part in clockInertia at each request, and set when it is maxClockError out.
	clockInertia  = 64
	maxClockError = 250 * time.Millisecond
)

func (c *Client) receive(packet rtpcodec.Packet) {
	now := c.now()
	c.receiveMu.Lock()
	defer c.receiveMu.Unlock()
	_ = c.receiver.Push(now, packet) // a bad payload is concealed like a lost one
	c.report(now)
}

func (c *Client) report(now time.Duration) {
	if report := c.receiver.Feedback(now); len(report) > 0 {
		select {
		case c.feedback <- slices.Clone(report):
		default:
		}
	}
}

func (c *Client) sendFeedback() {
	for {
		select {
		case report := <-c.feedback:
			conn := c.connection.Load()
			_ = conn.socket.Write(conn.linger, websocket.MessageBinary, report) // the reader will say why
		case <-c.life.Done():
			return
		}
	}
}

// Listen plays the room in real time, silence included and 10 ms at a time, until ctx or the
// call ends or sink fails. sink may be nil, and must not keep pcm. Calls must not overlap.
func (c *Client) Listen(ctx context.Context, sink func(pcm []int16) error) error {
	step := listenStep
	if c.options.NoDecode {
		step = codec.FrameDuration // half the wake-ups
	}
	pcm := make([]int16, step*codec.SampleRate/time.Second)
	timer := time.NewTimer(0)
	defer timer.Stop()
	for at := c.now(); ; at += step {
		if err := c.sleepUntil(ctx, timer, at); err != nil {
			return err
		}
		if err := c.render(at, pcm); err != nil {
			return err
		}
		if sink != nil {
			if err := sink(pcm); err != nil {
				return err
			}
		}
	}
}

// Render fills pcm with the audio that is to play next, for a sound card. Reads of
// 10 ms or less keep the delay low. It fails once the call has ended. Calls must not
// overlap with each other or with Listen.
func (c *Client) Render(pcm []int16) error {
	drift := c.now() - c.renderedTo
	if drift.Abs() < maxClockError {
		drift /= clockInertia
	}
	at := c.renderedTo + drift
	c.renderedTo = at + time.Duration(len(pcm))*time.Second/codec.SampleRate
	return c.render(at, pcm)
}

func (c *Client) render(at time.Duration, pcm []int16) error {
	c.receiveMu.Lock()
	defer c.receiveMu.Unlock()
	if c.life.Err() != nil {
		return c.Err()
	}
	if c.options.NoDecode {
		c.receiver.Read(at, pcm)
	} else {
		c.decoders.Run(c.receiver.Prepare(at), func(t *pipeline.Talker) { t.Render(at, len(pcm)) })
		c.receiver.Mix(pcm)
	}
	c.report(at)
	return nil
}

// SetABWE turns estimation of a missing high band on or off. It starts on.
func (c *Client) SetABWE(on bool) {
	c.receiveMu.Lock()
	defer c.receiveMu.Unlock()
	c.receiver.SetABWE(on)
}

// Impair changes the impairment of the packets received.
func (c *Client) Impair(downlink Impairment) {
	c.receiveMu.Lock()
	defer c.receiveMu.Unlock()
	c.receiver.Impair(downlink)
}
