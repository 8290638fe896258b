package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/klms-voice/klms/client"
	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/audiofile"
)

const (
	dialTimeout = 30 * time.Second
	// recordingDelay buffers more than a conversation would, since nobody waits on a file.
	recordingDelay = 100 * time.Millisecond
)

// errHungUp ends a call that has run its course.
var errHungUp = errors.New("hung up")

type callOptions struct {
	client.Options
	play, record string
	duration     time.Duration
}

func newCallCommand() *cobra.Command {
	options := callOptions{Options: client.Options{MinDelay: recordingDelay}}
	cmd := &cobra.Command{
		Use:   "call URL [--play F] [--record F.wav] [--duration DUR]",
		Short: "Join a room, to play a file into it or record it",
		Long: "Join a room by the link that a browser would open. The call lasts for --duration, or\n" +
			"else until the end of --play, or else until Ctrl-C.",
		Example: "  klms call http://127.0.0.1:8080/r/lobby --play speech.wav\n" +
			"  klms call http://127.0.0.1:8080/r/lobby --record room.wav --duration 30s",
		Args: exactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case options.play == "" && options.record == "":
				return usageError(cmd, errors.New("this build cannot use a microphone or speaker: name a file with --play or --record"))
			case options.duration < 0:
				return usageError(cmd, errors.New("--duration must not be negative"))
			}
			if err := inputAndOutput(cmd, []string{options.play, options.record}); err != nil {
				return err
			}
			return call(cmd.Context(), args[0], options, cmd.ErrOrStderr())
		},
		DisableFlagsInUseLine: true,
	}
	flags := cmd.Flags()
	flags.StringVar(&options.play, "play", "", "WAV or FLAC file `F` to speak")
	flags.StringVar(&options.record, "record", "", "write what is heard to `F.wav`, silence included")
	flags.DurationVar(&options.duration, "duration", 0, "hang up after `DUR`, such as 30s")
	flags.StringVar(&options.Name, "name", "klms call", "`NAME` shown to the others")
	flags.BoolVar(&options.Backward, "backward", false, "send in the backward mode, in which KLMS predicts alone; it needs links without loss")
	flags.BoolVar(&options.NoDTX, "no-dtx", false, "send frames through pauses too")
	return cmd
}

func call(ctx context.Context, url string, options callOptions, stderr io.Writer) (err error) {
	var source *audiofile.Reader
	if options.play != "" {
		if source, err = audiofile.Open(options.play); err != nil {
			return err
		}
		defer source.Close()
	}
	var recording *audiofile.Writer
	if options.record != "" {
		if recording, err = audiofile.Create(options.record); err != nil {
			return err
		}
		defer recording.Discard()
	}
	options.NoDecode = recording == nil
	dialing, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	c, err := client.Dial(dialing, url, options.Options)
	if err != nil {
		return err
	}
	defer c.Close()
	fmt.Fprintf(stderr, "Joined %s with %d others.\n", c.Link(), len(c.Participants())-1)

	err = converse(ctx, c, source, recording, options.duration)
	dropped := err != nil && errors.Is(err, c.Err())
	if err != nil && !dropped {
		return err
	}
	// A call cannot be made again, so what was heard before it dropped is kept.
	if recording != nil {
		if err := recording.Commit(); err != nil {
			return err
		}
		if dropped {
			return fmt.Errorf("%w; %s holds the call until then", err, options.record)
		}
	}
	return err
}

// converse runs a call to its end. Ctrl-C is an ordinary way to end one.
func converse(ctx context.Context, c *client.Client, source *audiofile.Reader, recording *audiofile.Writer, duration time.Duration) error {
	group, ctx := errgroup.WithContext(ctx)
	if source != nil {
		group.Go(func() error {
			if err := c.Play(ctx, source); err != nil || duration > 0 {
				return err
			}
			return errHungUp
		})
	}
	remaining := int(duration / (time.Second / codec.SampleRate))
	group.Go(func() error {
		return c.Listen(ctx, func(pcm []int16) error {
			if duration > 0 {
				if remaining == 0 {
					return errHungUp
				}
				pcm = pcm[:min(len(pcm), remaining)]
				remaining -= len(pcm)
			}
			if recording == nil {
				return nil
			}
			return recording.Write(pcm)
		})
	})
	if err := group.Wait(); !errors.Is(err, errHungUp) && !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}
