// Command tables prints the results of both papers beside those of our
// reference systems on a folder of speech. It needs PESQ: see docs/quality.md.
//
//	go run ./codec/reference/cmd/tables FOLDER
package main

import (
	"fmt"
	"os"

	"github.com/klms-voice/klms/bench/score"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: tables FOLDER")
		os.Exit(2)
	}
	if err := printTables(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "tables:", err)
		os.Exit(1)
	}
}

func printTables(folder string) error {
	clips, err := score.Load(folder)
	if err != nil {
		return err
	}
	scorer, err := score.NewScorer()
	if err != nil {
		return err
	}
	defer scorer.Close()
	b := bench{clips, scorer}
	for _, table := range []func() error{b.printTable1, b.printTable2, b.printHighBands, b.printExtension} {
		if err := table(); err != nil {
			return err
		}
		fmt.Println()
	}
	return nil
}

type bench struct {
	clips  []score.Clip
	scorer *score.Scorer
}
