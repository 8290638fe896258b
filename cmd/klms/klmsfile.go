package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/klms-voice/klms/internal/klmsfile"
)

// withStream opens a .klms file for a job that replays it up to so many times, and shows its progress.
func withStream(cmd *cobra.Command, path string, replays int64, job func(klmsfile.Stream) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	stream, err := klmsfile.Read(file, path)
	if err != nil {
		return err
	}
	bar := newProgress(cmd, replays*klmsfile.FrameCount(stream.Samples))
	defer bar.clear()
	replay := stream.Replay
	stream.Replay = func(visit klmsfile.Visitor) error { return replay(bar.watch(visit)) }
	return job(stream)
}
