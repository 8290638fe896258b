// Command train fits the second paper's estimator to a folder of speech, and
// prints that paper's Table 1 beside the same measures of the folder.
//
//	go run ./codec/reference/cmd/train FOLDER codec/reference/abwe/model.gob
package main

import (
	"fmt"
	"os"
	"runtime"

	"github.com/klms-voice/klms/bench/score"
	"github.com/klms-voice/klms/codec/reference/abwe"
	"github.com/klms-voice/klms/internal/atomicfile"
	"github.com/klms-voice/klms/internal/dsp"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: train FOLDER MODEL.gob")
		os.Exit(2)
	}
	runtime.GOMAXPROCS(1)
	if err := train(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "train:", err)
		os.Exit(1)
	}
}

func train(folder, path string) error {
	clips, err := score.Load(folder)
	if err != nil {
		return err
	}
	var all, active []abwe.Frame
	for _, clip := range clips {
		_, frames := abwe.Analyze(dsp.Floats(clip.PCM))
		all = append(all, frames...)
		for _, i := range score.ActiveFrames(clip.PCM) {
			active = append(active, frames[i])
		}
	}
	fmt.Fprintf(os.Stderr, "training on %d frames of %d files\n", len(all), len(clips))
	model, err := abwe.Train(all, abwe.CodebookSize)
	if err != nil {
		return fmt.Errorf("%s: %w", folder, err)
	}
	if err := save(model, path); err != nil {
		return err
	}
	printInformation(active)
	return nil
}

func save(model *abwe.Model, path string) error {
	file, err := atomicfile.Create(path)
	if err != nil {
		return err
	}
	defer file.Discard()
	if err := model.Save(file); err != nil {
		return err
	}
	return file.Commit()
}
