//go:build peers || corpus

// Command links sends a folder of speech through bad links, as klms does and as a
// server that only forwards Opus does. docs/adaptation.md has the results.
//
//	go run -tags peers ./bench/links [-seed N] FOLDER
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/klms-voice/klms/bench/peers"
	"github.com/klms-voice/klms/bench/score"
)

func main() {
	seed := flag.Uint64("seed", 1, "seed `N` of the links")
	flag.Parse()
	if flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: links [-seed N] FOLDER")
		os.Exit(2)
	}
	if err := run(flag.Arg(0), *seed); err != nil {
		fmt.Fprintln(os.Stderr, "links:", err)
		os.Exit(1)
	}
}

func run(folder string, seed uint64) error {
	clips, err := score.Load(folder)
	if err != nil {
		return err
	}
	b, err := newBench(clips)
	if err != nil {
		return err
	}
	defer b.scorer.Close()
	if err := b.printLinks(seed); err != nil {
		return err
	}
	if err := b.printProtection(seed); err != nil {
		return err
	}
	return b.printDrops()
}

func (b bench) printDrops() error {
	mean, worst, err := b.drops()
	if err != nil {
		return err
	}
	fmt.Printf("\n| Link | Until | Mean s | Worst of %d |\n|---|---|---|---|\n", dropTrials)
	fmt.Printf("| %d to %d kbit/s | The last loss or long queue | %.1f | %.1f |\n", wideKbps, narrowKbps, mean.settled.Seconds(), worst.settled.Seconds())
	fmt.Printf("| Back to %d | The last frame that lacks a layer | %.1f | %.1f |\n", wideKbps, mean.restored.Seconds(), worst.restored.Seconds())
	return nil
}

func (b bench) printLinks(seed uint64) error {
	fmt.Printf("| Link | klms | Payload kbit/s | Concealed %% | Delay ms | %s | with FEC |\n|---|---|---|---|---|---|---|\n", peers.OpusVersion())
	for _, c := range conditions {
		ours, result, ourErr := b.klms(c.options(seed))
		plain, plainErr := b.opus(c, seed, false)
		withFEC, fecErr := b.opus(c, seed, true)
		if err := errors.Join(ourErr, plainErr, fecErr); err != nil {
			return err
		}
		fec := fmt.Sprintf("%.2f", withFEC)
		if c.unprotected {
			fec = ""
		}
		fmt.Printf("| %s | %.2f | %.1f | %.2f | %.0f | %.2f | %s |\n", c.name, ours, result.PayloadKbps, result.ConcealedPercent, result.MeanDelayMs, plain, fec)
	}
	return nil
}

func (b bench) printProtection(seed uint64) error {
	fmt.Println("\n| Link | Parity | Core repeated 20 ms later | 80 ms later |\n|---|---|---|---|")
	for _, c := range conditions {
		if c.link.Loss == 0 || c.capKbps == 0 {
			continue
		}
		parity, _, parityErr := b.klms(c.options(seed))
		soon, soonErr := b.repetition(c.options(seed), 1)
		late, lateErr := b.repetition(c.options(seed), 4)
		if err := errors.Join(parityErr, soonErr, lateErr); err != nil {
			return err
		}
		fmt.Printf("| %s | %.2f | %.2f | %.2f |\n", c.name, parity, soon, late)
	}
	return nil
}
