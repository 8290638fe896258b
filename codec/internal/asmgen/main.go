// Command asmgen writes the codec's AVX2 kernels. Each multiplies and adds in
// the order of its pure-Go twin and never fuses the two, so both give the same
// bits. It is a module of its own to keep avo out of the product's dependencies.
package main

import (
	"flag"
	"log"

	. "github.com/mmcloughlin/avo/build"
)

//go:generate go run . -kernel combine -out ../dsp/combine_amd64.s -pkg dsp
//go:generate go run . -kernel bank -out ../klms/bank_amd64.s -pkg klms -unrolled ../klms/unrolled.go
//go:generate go run . -kernel trellis -out ../lowband/paths_amd64.s -pkg lowband

func main() {
	kernel := flag.String("kernel", "", "the kernel to write")
	unrolled := flag.String("unrolled", "", "where to write the unrolled Go of KLMS")
	flag.Parse()
	if *unrolled != "" {
		if err := unrolledKLMS(*unrolled); err != nil {
			log.Fatal(err)
		}
	}
	ConstraintExpr("!purego")
	map[string]func(){"combine": combine, "bank": bank, "trellis": trellis}[*kernel]()
	Generate()
}
