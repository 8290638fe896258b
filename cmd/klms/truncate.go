package main

import (
	"errors"
	"math"

	"github.com/spf13/cobra"

	"github.com/klms-voice/klms/internal/klmsfile"
)

func newTruncateCommand() *cobra.Command {
	var kbps float64
	cmd := &cobra.Command{
		Use:   "truncate --kbps N IN.klms OUT.klms",
		Short: "Cut layers as the server does, without decoding",
		Example: `  klms truncate --kbps 16 talk.klms talk-16.klms
  klms truncate --kbps 0 talk.klms core.klms`,
		Args: exactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("kbps") || kbps < 0 || math.IsNaN(kbps) {
				return usageError(cmd, errors.New("--kbps needs a rate of 0 or more"))
			}
			return withStream(cmd, args[0], klmsfile.CutReplays+2, func(stream klmsfile.Stream) error {
				if _, err := stream.Info(); err != nil { // Cutting alone would pass on an invalid frame.
					return err
				}
				cut, err := stream.Cut(kbps)
				if err != nil {
					return err
				}
				return cut.Save(args[1])
			})
		},
	}
	cmd.Flags().Float64Var(&kbps, "kbps", 0, "highest mean payload `N` in kbit/s; 0 leaves the core")
	return cmd
}
