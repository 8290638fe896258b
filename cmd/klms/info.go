package main

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/klms-voice/klms/internal/klmsfile"
)

func newInfoCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "info F.klms",
		Short:   "Check a file and show its duration, rates and layers",
		Example: "  klms info talk.klms\n  klms info --json talk.klms",
		Args:    exactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var info klmsfile.Info
			err := withStream(cmd, args[0], 1, func(stream klmsfile.Stream) (err error) {
				info, err = stream.Info()
				return err
			})
			if err != nil {
				return err
			}
			return printResult(cmd.OutOrStdout(), asJSON, info, describeInfo(info))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}

func describeInfo(info klmsfile.Info) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	mode := "transmitted predictor"
	if info.Backward {
		mode = "backward"
	}
	if info.DTX {
		mode += ", DTX"
	}
	fmt.Fprintf(table, "Duration\t%.3f s\n", info.Seconds)
	fmt.Fprintf(table, "Frames\t%d, %d of them in pauses\n", info.Frames, info.PausedFrames)
	fmt.Fprintf(table, "Mode\t%s (bitstream version %d)\n", mode, info.BitstreamVersion)
	fmt.Fprintf(table, "Payload\t%.2f kbit/s, of which the core is %.2f\n\n", info.PayloadKbps, info.CoreKbps)
	fmt.Fprintln(table, "Layer\tKind\tFrames\tkbit/s so far")
	for _, layer := range info.Layers {
		fmt.Fprintf(table, "%d\t%s\t%d\t%.2f\n", layer.Number, layer.Kind, layer.Frames, layer.PayloadKbps)
	}
	_ = table.Flush() // a Builder cannot fail
	return text.String()
}
