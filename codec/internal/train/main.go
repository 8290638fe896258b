// Command train fits the codec's tables to a folder of speech, one stage a
// run, and writes them into the tables package:
//
//	go run ./codec/internal/train STAGE SPEECH_DIR
//
// A stage runs the codec as compiled, with the tables of the stages before it.
// all.sh runs them in order. New tables are a new bitstream.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/audiofile"
)

// A recording is one file's samples, cut to whole frames.
type recording []int16

var stages = map[string]func(speech []recording, out *source){
	"qmf":       designQMF,
	"spectrum":  trainSpectrum,
	"pitch":     trainPitch,
	"intensity": trainIntensity,
	"abwe":      trainExtension,
	"entropy":   trainEntropy,
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "train:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 2 || stages[args[0]] == nil {
		return errors.New("usage, from the repository's root: train qmf|spectrum|pitch|intensity|entropy|abwe SPEECH_DIR")
	}
	speech, err := load(args[1])
	if err != nil {
		return err
	}
	var out source
	stages[args[0]](speech, &out)
	return out.save(args[0])
}

func load(dir string) ([]recording, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var speech []recording
	for _, entry := range entries {
		if ext := filepath.Ext(entry.Name()); ext != ".flac" && ext != ".wav" {
			continue
		}
		pcm, err := audiofile.ReadAll(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		speech = append(speech, pcm[:len(pcm)-len(pcm)%codec.FrameSamples])
	}
	if len(speech) == 0 {
		return nil, fmt.Errorf("%s holds no .wav or .flac file", dir)
	}
	return speech, nil
}
