package client

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/link"
	"github.com/klms-voice/klms/rtpcodec"
)

const (
	// capturedQueue is how many frames may wait for the encoder before Play does.
	capturedQueue = 8
	// tailFrames of silence follow a source, to flush the codec and start a pause.
	tailFrames = 20
	// impairedStep is the resolution of an impaired uplink's delay.
	impairedStep = 2 * time.Millisecond
	// captureStall is the shortest wait for a sound card that means audio was lost.
	captureStall = 300 * time.Millisecond
)

// A Source gives audio to Play. Read is io.Reader's, for samples: it may give
// fewer than fit, and ends with io.EOF.
type Source interface {
	Read(pcm []int16) (int, error)
}

type capturedFrame struct {
	pcm [codec.FrameSamples]int16
	at  time.Duration
}

// Play sends a source in real time, and returns at its end. Calls must not overlap.
func (c *Client) Play(ctx context.Context, source Source) error {
	timer := time.NewTimer(0)
	defer timer.Stop()
	frame := capturedFrame{at: c.now()}
	for tail := 0; tail < tailFrames; {
		frame = capturedFrame{at: frame.at + codec.FrameDuration}
		if tail > 0 {
			tail++
		} else if err := fill(frame.pcm[:], source); errors.Is(err, io.EOF) {
			tail++
		} else if err != nil {
			return err
		}
		if err := c.sleepUntil(ctx, timer, frame.at); err != nil {
			return err
		}
		if err := c.enqueue(frame); err != nil {
			return err
		}
	}
	return nil
}

// fill leaves the rest of pcm alone when the source has nothing to give.
func fill(pcm []int16, source Source) error {
	for {
		n, err := source.Read(pcm)
		if pcm = pcm[n:]; err != nil || n == 0 || len(pcm) == 0 {
			return err
		}
	}
}

// A captureClock gathers a sound card's audio into frames, and dates them by its samples.
type captureClock struct {
	frame  capturedFrame
	filled int
	lastAt time.Duration
}

// Capture sends audio that a sound card has just recorded, in pieces of any length.
// It fails once the call has ended. Calls must not overlap with each other or with Play.
func (c *Client) Capture(pcm []int16) error {
	clock, now := &c.capture, c.now()
	if gap := now - clock.lastAt; gap > captureStall || clock.lastAt == 0 {
		clock.frame.at += gap
	}
	clock.lastAt = now
	for len(pcm) > 0 {
		n := copy(clock.frame.pcm[clock.filled:], pcm)
		pcm, clock.filled = pcm[n:], (clock.filled+n)%codec.FrameSamples
		if clock.filled == 0 {
			clock.frame.at += codec.FrameDuration
			if err := c.enqueue(clock.frame); err != nil {
				return err
			}
		}
	}
	return c.Err()
}

func (c *Client) enqueue(frame capturedFrame) error {
	select {
	case c.captured <- frame:
		return nil
	case <-c.life.Done():
		return c.Err()
	}
}

// encode is the encoder's goroutine.
func (c *Client) encode() {
	uplink := link.New(c.options.Uplink)
	var step <-chan time.Time
	if c.options.Uplink != (Impairment{}) {
		ticker := time.NewTicker(impairedStep)
		defer ticker.Stop()
		step = ticker.C
	}
	var frame capturedFrame
	var number, level uint8
	var sequence uint16
	for {
		select {
		case frame = <-c.captured:
			if c.options.OnCapture != nil {
				c.options.OnCapture(number, c.epoch.Add(frame.at))
			}
			number++
			c.sendMu.Lock()
			payload, err := c.sender.Encode(frame.pcm[:])
			level = c.sender.Stats().Level
			c.sendMu.Unlock()
			if err != nil {
				c.end(err)
			} else if len(payload) > 0 {
				uplink.Send(c.now(), rtpcodec.Packet{Sequence: sequence, Timestamp: rtpcodec.Timestamp(frame.at), Payload: payload})
				sequence++
			}
		case <-step:
		case <-c.life.Done():
			return
		}
		for _, packet := range uplink.Arrivals(c.now()) {
			c.connection.Load().peer.Send(packet, level)
		}
	}
}
