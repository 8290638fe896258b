package main

import (
	"github.com/spf13/cobra"

	"github.com/klms-voice/klms/internal/audiofile"
	"github.com/klms-voice/klms/internal/klmsfile"
)

func newDecodeCommand() *cobra.Command {
	var noABWE bool
	cmd := &cobra.Command{
		Use:   "decode IN.klms OUT.wav",
		Short: "Decode the layers that a file holds to 16 kHz mono WAV",
		Example: `  klms decode talk.klms talk.wav
  klms decode talk.klms - | ffmpeg -i - talk.ogg`,
		Args: inputAndOutput,
		RunE: func(cmd *cobra.Command, args []string) error {
			return withStream(cmd, args[0], 1, func(stream klmsfile.Stream) error {
				out, err := audiofile.Create(args[1])
				if err != nil {
					return err
				}
				defer out.Discard()
				if err := stream.Decode(!noABWE, out.Write); err != nil {
					return err
				}
				return out.Commit()
			})
		},
	}
	cmd.Flags().BoolVar(&noABWE, "no-abwe", false, "leave the high band silent where it was cut")
	return cmd
}
