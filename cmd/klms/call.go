package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/klms-voice/klms/client"
	"github.com/klms-voice/klms/internal/audiofile"
	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/internal/sound"
)

const (
	dialTimeout = 30 * time.Second
	// recordingDelay buffers more than a conversation would, since nobody waits on a file.
	recordingDelay = 100 * time.Millisecond
	// speakerDelay leaves room for a sound card that asks for its audio in bursts.
	speakerDelay = 40 * time.Millisecond
)

type callOptions struct {
	client.Options
	play, record        string
	microphone, speaker string
	duration            time.Duration
	listDevices         bool
}

func newCallCommand() *cobra.Command {
	var options callOptions
	cmd := &cobra.Command{
		Use:   "call URL [--play F] [--record F.wav] [--duration DUR]",
		Short: "Join a room, with microphone and speaker or with files",
		Long: "Join a room by the link that a browser would open. With no file named, the call uses the microphone\n" +
			"and the speaker. It lasts for --duration, or else until the end of --play, or else until Ctrl-C.",
		Example: "  klms call http://127.0.0.1:8080/r/lobby\n" +
			"  klms call http://127.0.0.1:8080/r/lobby --play speech.wav\n" +
			"  klms call http://127.0.0.1:8080/r/lobby --record room.wav --duration 30s",
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.listDevices {
				return listDevices(cmd.OutOrStdout())
			}
			if err := exactArgs(1)(cmd, args); err != nil {
				return err
			}
			if options.duration < 0 {
				return usageError(cmd, errors.New("--duration must not be negative"))
			}
			if err := keepInput(options.play, options.record); err != nil {
				return err
			}
			return call(cmd.Context(), args[0], options, cmd.ErrOrStderr())
		},
		DisableFlagsInUseLine: true,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&options.play, "play", "", "WAV or FLAC file `F` to speak")
	flags.StringVar(&options.record, "record", "", "write what is heard to `F.wav`, silence included")
	flags.DurationVar(&options.duration, "duration", 0, "hang up after `DUR`, such as 30s")
	flags.StringVar(&options.Name, "name", "klms call", "`NAME` shown to the others")
	flags.StringVar(&options.microphone, "microphone", "", "talk into `DEVICE`: its number, or a part of its name")
	flags.StringVar(&options.speaker, "speaker", "", "listen on `DEVICE`: its number, or a part of its name")
	flags.BoolVar(&options.listDevices, "list-devices", false, "list the microphones and speakers, and make no call")
	flags.BoolVar(&options.Backward, "backward", false, "send in the backward mode, in which KLMS predicts alone; it needs links without loss")
	flags.BoolVar(&options.NoDTX, "no-dtx", false, "send frames through pauses too")
	cmd.MarkFlagsMutuallyExclusive("play", "microphone")
	cmd.MarkFlagsMutuallyExclusive("record", "speaker")
	return cmd
}

func listDevices(stdout io.Writer) error {
	table := tabwriter.NewWriter(stdout, 0, 0, 2, ' ', 0)
	for _, kind := range []sound.Kind{sound.Microphone, sound.Speaker} {
		devices, err := sound.List(kind)
		if err != nil {
			return err
		}
		if len(devices) == 0 {
			fmt.Fprintf(table, "no %s\n", kind)
		}
		for _, d := range devices {
			if d.Default {
				d.Name += " (the default)"
			}
			fmt.Fprintf(table, "--%s %d\t%d Hz\t%s\n", kind, d.Number, d.Rate, d.Name)
		}
	}
	return table.Flush()
}

func call(ctx context.Context, url string, options callOptions, stderr io.Writer) error {
	c := &conversation{duration: options.duration, stderr: stderr}
	defer c.close()
	if err := c.open(options); err != nil {
		return err
	}
	options.NoDecode, options.MinDelay = c.recording == nil && c.speaker == nil, recordingDelay
	if c.speaker != nil {
		options.MinDelay = speakerDelay
	}
	dialing, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	var err error
	if c.client, err = client.Dial(dialing, url, options.Options); err != nil {
		return err
	}
	switch {
	case c.source != nil && !c.client.May(signal.Talk):
		return fmt.Errorf("%s: the link does not let you talk, so %s cannot be played", c.client.Link(), options.play)
	case c.recording != nil && !c.client.May(signal.Listen):
		return fmt.Errorf("%s: the link does not let you listen, so nothing can be recorded", c.client.Link())
	}

	err = c.run(ctx)
	if c.recording == nil || c.recordingFailed {
		return err
	}
	// A call cannot be made again, so what was heard before a failure is kept.
	if err := c.recording.Commit(); err != nil {
		return err
	}
	if err != nil {
		return fmt.Errorf("%w; %s holds the call until then", err, options.record)
	}
	return nil
}

// open opens the files and devices, before anyone is disturbed by a join.
func (c *conversation) open(options callOptions) (err error) {
	live := options.play == "" && options.record == ""
	if options.play != "" {
		c.source, err = audiofile.Open(options.play)
	} else if live || options.microphone != "" {
		c.microphone, err = sound.Open(sound.Microphone, options.microphone)
	}
	if err != nil {
		return err
	}
	if options.record != "" {
		c.recording, err = audiofile.Create(options.record)
	} else if live || options.speaker != "" {
		c.speaker, err = sound.Open(sound.Speaker, options.speaker)
	}
	return err
}

// close has nothing to lose, and so ignores errors.
func (c *conversation) close() {
	if c.client != nil {
		c.client.Close()
	}
	if c.source != nil {
		_ = c.source.Close()
	}
	if c.recording != nil {
		c.recording.Discard()
	}
	for _, device := range c.devices() {
		_ = device.Close()
	}
}
