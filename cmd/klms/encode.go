package main

import (
	"github.com/spf13/cobra"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/audiofile"
	"github.com/klms-voice/klms/internal/klmsfile"
)

func newEncodeCommand() *cobra.Command {
	var options codec.EncoderOptions
	cmd := &cobra.Command{
		Use:   "encode IN OUT.klms",
		Short: "Encode a WAV or FLAC file with all layers",
		Args:  inputAndOutput,
		RunE: func(cmd *cobra.Command, args []string) error {
			in, err := audiofile.Open(args[0])
			if err != nil {
				return err
			}
			defer in.Close()
			bar := newProgress(cmd, in.Samples()/codec.FrameSamples)
			defer bar.clear()
			return klmsfile.Write(args[1], options, func(visit klmsfile.Visitor) (int64, error) {
				return klmsfile.Encode(in.Read, options, bar.watch(visit))
			})
		},
	}
	cmd.Flags().BoolVar(&options.DTX, "dtx", false, "replace pauses with comfort noise")
	cmd.Flags().BoolVar(&options.Backward, "backward", false, "send no predictor: KLMS predicts alone, as published")
	return cmd
}
