package call

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/klms-voice/klms/client"
	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/audiofile"
	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/internal/sound"
)

// errHungUp ends a call that has run its course.
var errHungUp = errors.New("hung up")

// A conversation is a call, with at most one thing that talks and one that hears.
type conversation struct {
	client   *client.Client
	duration time.Duration
	stderr   io.Writer

	source              *audiofile.Reader
	recording           *audiofile.Writer
	microphone, speaker *sound.Stream

	said, heard     levelMeter
	samplesHeard    int
	recordingFailed bool
}

func (c *conversation) devices() []*sound.Stream {
	return slices.DeleteFunc([]*sound.Stream{c.microphone, c.speaker}, func(s *sound.Stream) bool { return s == nil })
}

// run runs the call to its end. Ctrl-C is an ordinary way to end one.
func (c *conversation) run(ctx context.Context) error {
	c.introduce()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.talk(ctx) })
	group.Go(func() error { return c.listen(ctx) })
	group.Go(func() error { return c.watch(ctx) })
	err := group.Wait()
	c.summarize()
	if !errors.Is(err, errHungUp) && !errors.Is(err, context.Canceled) {
		return err
	}
	return c.client.Stats().Interruption // a call that never came back has failed
}

func (c *conversation) introduce() {
	if c.microphone != nil {
		fmt.Fprintf(c.stderr, "Microphone: %s, at %d Hz.\n", c.microphone.Name, c.microphone.Rate)
	}
	if c.speaker != nil {
		fmt.Fprintf(c.stderr, "Speaker: %s, at %d Hz.\n", c.speaker.Name, c.speaker.Rate)
	}
	switch {
	case c.microphone != nil && !c.client.May(signal.Talk):
		fmt.Fprintln(c.stderr, "The link lets you listen, but not talk.")
	case c.speaker != nil && !c.client.May(signal.Listen):
		fmt.Fprintln(c.stderr, "The link lets you talk, but not listen.")
	case c.microphone != nil && c.speaker != nil:
		fmt.Fprintln(c.stderr, "Wear headphones: nothing cancels echo. Ctrl-C leaves.")
	}
	fmt.Fprintf(c.stderr, "Joined %s. People in the room: %d.\n", c.client.Link(), len(c.client.Participants()))
}

func (c *conversation) talk(ctx context.Context) error {
	switch {
	case c.source != nil:
		if err := c.client.Play(ctx, meteredSource{c.source, &c.said}); err != nil || c.duration > 0 {
			return err
		}
		return errHungUp
	case c.microphone != nil && c.client.May(signal.Talk):
		return c.microphone.Run(ctx, func(pcm []int16) error {
			c.said.note(pcm)
			return c.client.Capture(pcm)
		})
	}
	return nil
}

func (c *conversation) listen(ctx context.Context) error {
	if c.speaker == nil {
		return c.client.Listen(ctx, c.hear)
	}
	return c.speaker.Run(ctx, func(pcm []int16) error {
		if err := c.client.Render(pcm); err != nil {
			return err
		}
		return c.hear(pcm)
	})
}

// hear also times the call, so that a recording is exactly as long as asked.
func (c *conversation) hear(pcm []int16) error {
	if c.duration > 0 {
		remaining := int(c.duration/(time.Second/codec.SampleRate)) - c.samplesHeard
		if remaining == 0 {
			return errHungUp
		}
		pcm = pcm[:min(len(pcm), remaining)]
	}
	c.samplesHeard += len(pcm)
	c.heard.note(pcm)
	if c.recording == nil {
		return nil
	}
	err := c.recording.Write(pcm)
	c.recordingFailed = err != nil
	return err
}

type meteredSource struct {
	client.Source
	meter *levelMeter
}

func (s meteredSource) Read(pcm []int16) (int, error) {
	n, err := s.Source.Read(pcm)
	s.meter.note(pcm[:n])
	return n, err
}
