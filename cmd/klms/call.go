package main

import (
	"errors"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/klms-voice/klms/internal/call"
	"github.com/klms-voice/klms/internal/sound"
)

func newCallCommand() *cobra.Command {
	var options call.Options
	var list bool
	cmd := &cobra.Command{
		Use:   "call URL [--play F] [--record F.wav] [--duration DUR]",
		Short: "Join a room, with microphone and speaker or with files",
		Long: "Join a room by the link that a browser would open. With no file named, the call uses the microphone\n" +
			"and the speaker. It lasts for --duration, or else until the end of --play, or else until Ctrl-C.",
		Example: "  klms call http://127.0.0.1:8080/r/lobby\n" +
			"  klms call http://127.0.0.1:8080/r/lobby --play speech.wav\n" +
			"  klms call http://127.0.0.1:8080/r/lobby --record room.wav --duration 30s",
		RunE: func(cmd *cobra.Command, args []string) error {
			if list {
				return listDevices(cmd.OutOrStdout())
			}
			if err := exactArgs(1)(cmd, args); err != nil {
				return err
			}
			if options.Duration < 0 {
				return usageError(cmd, errors.New("--duration must not be negative"))
			}
			if err := keepInput(options.Play, options.Record); err != nil {
				return err
			}
			return call.Run(cmd.Context(), args[0], options, cmd.ErrOrStderr())
		},
		DisableFlagsInUseLine: true,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&options.Play, "play", "", "WAV or FLAC file `F` to speak")
	flags.StringVar(&options.Record, "record", "", "write what is heard to `F.wav`, silence included")
	flags.DurationVar(&options.Duration, "duration", 0, "hang up after `DUR`, such as 30s")
	flags.StringVar(&options.Name, "name", "klms call", "`NAME` shown to the others")
	flags.StringVar(&options.Microphone, "microphone", "", "talk into `DEVICE`: its number, or a part of its name")
	flags.StringVar(&options.Speaker, "speaker", "", "listen on `DEVICE`: its number, or a part of its name")
	flags.BoolVar(&list, "list-devices", false, "list the microphones and speakers, and make no call")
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
