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
		Example: `  klms encode talk.flac talk.klms
  ffmpeg -i talk.mp3 -f wav - | klms encode --dtx - talk.klms`,
		Args: inputAndOutput,
		RunE: func(cmd *cobra.Command, args []string) error {
			in, err := audiofile.Open(args[0])
			if err != nil {
				return err
			}
			defer in.Close()
			job := newJob(cmd, in.Samples())
			defer job.Clear()
			return klmsfile.Write(args[1], options, func(visit klmsfile.Visitor) (int64, error) {
				return klmsfile.Encode(job.reading(in.Read), options, visit)
			})
		},
	}
	cmd.Flags().BoolVar(&options.DTX, "dtx", false, "replace pauses with comfort noise")
	cmd.Flags().BoolVar(&options.Backward, "backward", false, "send no predictor: KLMS predicts alone, as published")
	return cmd
}
