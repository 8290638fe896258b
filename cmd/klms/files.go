package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/atomicfile"
	"github.com/klms-voice/klms/internal/klmsfile"
	"github.com/klms-voice/klms/internal/progress"
)

// progressFrames is how often a job looks at the clock.
const progressFrames = 250

// A job counts a command's frames, to show its progress and to stop it on Ctrl-C. Defer Clear.
type job struct {
	*progress.Meter
	cmd         *cobra.Command
	done, total time.Duration // a total of 0 is unknown
}

func newJob(cmd *cobra.Command, samples int64) *job {
	return &job{Meter: progress.New(cmd.ErrOrStderr()), cmd: cmd, total: time.Duration(samples) * (time.Second / codec.SampleRate)}
}

// step looks for Ctrl-C at every frame. It also ends a program that feeds us, which would pass for the end of the audio.
func (j *job) step() error {
	if j.done += codec.FrameDuration; j.done%(progressFrames*codec.FrameDuration) == 0 {
		j.Advance(time.Now(), j.cmd.Name(), j.done, j.total)
	}
	return j.cmd.Context().Err()
}

// reading makes a step of each frame that is read.
func (j *job) reading(read func([]int16) (int, error)) func([]int16) (int, error) {
	return func(pcm []int16) (int, error) {
		n, err := read(pcm)
		if stop := j.step(); stop != nil {
			return 0, stop
		}
		return n, err
	}
}

// withStream opens a .klms file for work that replays it up to so many times.
func withStream(cmd *cobra.Command, path string, replays int64, work func(klmsfile.Stream) error) error {
	stream, file, err := klmsfile.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	job, replay := newJob(cmd, replays*stream.Samples), stream.Replay
	defer job.Clear()
	stream.Replay = func(visit klmsfile.Visitor) error {
		return replay(func(frame []byte) error {
			if err := job.step(); err != nil {
				return err
			}
			return visit(frame)
		})
	}
	return work(stream)
}

// inputAndOutput accepts two files, unless the second would replace the first.
func inputAndOutput(cmd *cobra.Command, args []string) error {
	if err := exactArgs(2)(cmd, args); err != nil {
		return err
	}
	return keepInput(args[0], args[1])
}

func keepInput(inPath, outPath string) error {
	in, inErr := os.Stat(inPath)
	out, outErr := os.Stat(outPath)
	if inErr == nil && outErr == nil && os.SameFile(in, out) {
		return fmt.Errorf("%s: the output would replace the input; give it another name", outPath)
	}
	return nil
}

// resultStream is where a command that also writes a file prints its result.
func resultStream(cmd *cobra.Command, outPath string, asJSON bool) (io.Writer, error) {
	switch {
	case !atomicfile.IsStdout(outPath):
		return cmd.OutOrStdout(), nil
	case asJSON:
		return nil, errors.New("--json needs standard output to itself; write to a file in place of " + outPath)
	}
	return cmd.ErrOrStderr(), nil
}

func printResult(w io.Writer, asJSON bool, result any, text string) error {
	if asJSON {
		return json.NewEncoder(w).Encode(result)
	}
	_, err := io.WriteString(w, text)
	return err
}
