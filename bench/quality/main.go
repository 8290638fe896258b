// Command quality scores one klms encoding of a folder of speech, cut to many
// rates, and with the build tag peers also libopus, AMR-WB and G.722.
// docs/quality.md says what it needs.
//
//	go run -tags peers ./bench/quality [-svg FILE] [-spectrograms FOLDER] FOLDER
package main

import (
	"flag"
	"fmt"
	"os"

	"github.com/klms-voice/klms/bench/score"
)

func main() {
	svg := flag.String("svg", "", "draw quality against rate in this `file`")
	pictures := flag.String("spectrograms", "", "write a PNG of each clip's spectrograms to this `folder`")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: quality [flags] FOLDER")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() != 1 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(flag.Arg(0), *svg, *pictures); err != nil {
		fmt.Fprintln(os.Stderr, "quality:", err)
		os.Exit(1)
	}
}

func run(folder, svg, pictures string) error {
	clips, err := score.Load(folder)
	if err != nil {
		return err
	}
	scorer, err := score.NewScorer()
	if err != nil {
		return err
	}
	defer scorer.Close()
	forward, err := encode(clips, false)
	if err != nil {
		return err
	}
	backward, err := encode(clips, true)
	if err != nil {
		return err
	}

	systems := []system{forward.withoutABWE()}
	for _, kbps := range []float64{coreKbps, 16, 20, 24, 25, 32, 33, 41, 48, 49} {
		systems = append(systems, forward.at(kbps))
	}
	for _, kbps := range []float64{25, 33, 41, 49} {
		systems = append(systems, backward.at(kbps))
	}
	fmt.Println("| Codec | Setting | Payload kbit/s | PESQ-WB | Low-band SNR | High-band LSD | Level |\n|---|---|---|---|---|---|---|")
	var results []result
	for _, s := range append(systems, peerSystems()...) {
		r, err := measure(scorer, clips, s)
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %s | %.1f | %.2f | %.1f | %.1f | %+.2f |\n", s.codec, s.setting, r.kbps, r.PESQ, r.LowBandSNR, r.LSD, r.Level)
		results = append(results, r)
	}

	if svg != "" {
		if err := drawChart(svg, results); err != nil {
			return err
		}
	}
	if pictures != "" {
		return drawSpectrograms(pictures, clips, forward.withoutABWE(), forward.at(coreKbps), forward.at(16), forward.at(32))
	}
	return nil
}
