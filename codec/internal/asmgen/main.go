// Command asmgen writes the codec's AVX2 kernels. Each multiplies and adds in
// the order of its pure-Go twin and never fuses the two, so both give the same
// bits. It is a module of its own to keep avo out of the product's dependencies.
package main

import (
	"flag"
	"log"

	. "github.com/mmcloughlin/avo/build"
)

//go:generate go run . -kernels dsp -out ../dsp/vector_amd64.s -pkg dsp
//go:generate go run . -kernels klms -out ../klms/kernels_amd64.s -pkg klms -unrolled ../klms/unrolled.go
//go:generate go run . -kernels lowband -out ../lowband/paths_amd64.s -pkg lowband

var kernels = map[string][]func(){
	"dsp":     {combine, multiply, exp2s, log2s, rectify},
	"klms":    {run, bank},
	"lowband": {trellis},
}

func main() {
	target := flag.String("kernels", "", "the package whose kernels to write")
	unrolled := flag.String("unrolled", "", "where to write the unrolled Go of KLMS")
	flag.Parse()
	if *unrolled != "" {
		if err := unrolledKLMS(*unrolled); err != nil {
			log.Fatal(err)
		}
	}
	ConstraintExpr("!purego")
	for _, kernel := range kernels[*target] {
		kernel()
	}
	Generate()
}
