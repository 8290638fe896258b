package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// combine is the twin of dsp.combineEightsGo. It works through dst in the
// widest blocks that fit, keeping a block's sums in registers.
func combine() {
	TEXT("combineEightsAVX2", NOSPLIT, "func(dst, weights, rows []float32, stride int)")
	dst, left := Load(Param("dst").Base(), GP64()), Load(Param("dst").Len(), GP64())
	weights, count := Load(Param("weights").Base(), GP64()), Load(Param("weights").Len(), GP64())
	rows, stride := Load(Param("rows").Base(), GP64()), Load(Param("stride"), GP64())

	for _, vectors := range []int{10, 8, 5, 4, 3, 2, 1} {
		label := func(name string) string { return fmt.Sprint(name, vectors) }
		Label(label("block"))
		CMPQ(left, U8(8*vectors))
		JL(LabelRef(label("done")))
		sums := make([]VecVirtual, vectors)
		for v := range sums {
			sums[v] = zero()
		}
		i, row := GP64(), GP64()
		XORQ(i, i)
		MOVQ(rows, row)

		Label(label("row"))
		weight := broadcast(Mem{Base: weights, Index: i, Scale: 4})
		for v, sum := range sums {
			VADDPS(mul(Mem{Base: row, Disp: v * vectorBytes}, weight), sum, sum)
		}
		LEAQ(Mem{Base: row, Index: stride, Scale: 4}, row)
		INCQ(i)
		CMPQ(i, count)
		JL(LabelRef(label("row")))

		for v, sum := range sums {
			VMOVUPS(sum, Mem{Base: dst, Disp: v * vectorBytes})
		}
		ADDQ(U32(vectors*vectorBytes), dst)
		ADDQ(U32(vectors*vectorBytes), rows)
		SUBQ(U8(8*vectors), left)
		JMP(LabelRef(label("block")))
		Label(label("done"))
	}
	VZEROUPPER()
	RET()
}
