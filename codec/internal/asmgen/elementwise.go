package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// elementwise emits a loop that sets each vector of the first parameter to f of
// that vector of every parameter.
func elementwise(name, signature string, parameters []string, f func(inputs []Mem) VecVirtual) {
	TEXT(name, NOSPLIT, signature)
	i, count := GP64(), Load(Param(parameters[0]).Len(), GP64())
	var inputs []Mem
	for _, parameter := range parameters {
		inputs = append(inputs, Mem{Base: Load(Param(parameter).Base(), GP64()), Index: i, Scale: 4})
	}
	XORQ(i, i)
	Label("next")
	VMOVUPS(f(inputs), inputs[0])
	ADDQ(U8(8), i)
	CMPQ(i, count)
	JL(LabelRef("next"))
	VZEROUPPER()
	RET()
}

func multiply() {
	elementwise("multiplyAVX2", "func(dst, a, b []float32)", []string{"dst", "a", "b"}, func(in []Mem) VecVirtual {
		return mul(in[2], load(in[1]))
	})
}

// exp2s is the twin of dsp.Exp2.
func exp2s() {
	elementwise("exp2sAVX2", "func(x []float32)", []string{"x"}, func(in []Mem) VecVirtual {
		x := load(in[0])
		whole := convert(VCVTPS2DQ, x)
		f := apply(VSUBPS, convert(VCVTDQ2PS, whole), x)
		p := add(float(0.24023), mul(float(0.05584), f))
		p = add(float(0.69313), mul(f, add(p, mul(f, mul(float(0.0096), f)))))
		return mul(apply(VPSLLD, U8(23), apply(VPADDD, integer(127), whole)), add(float(1), mul(f, p)))
	})
}

// log2s is the twin of dsp.Log2.
func log2s() {
	elementwise("log2sAVX2", "func(x []float32)", []string{"x"}, func(in []Mem) VecVirtual {
		rootHalf := integer(0x3F3504F3)
		bits := apply(VPSUBD, rootHalf, load(in[0]))
		m := apply(VPADDD, rootHalf, apply(VANDPS, integer(1<<23-1), bits))
		t := apply(VDIVPS, add(float(1), m), apply(VSUBPS, float(1), m))
		fraction := mul(t, add(float(2.88523), mul(float(0.98353), mul(t, t))))
		return add(convert(VCVTDQ2PS, apply(VPSRAD, U8(23), bits)), fraction)
	})
}

func rectify() {
	elementwise("rectifyAVX2", "func(x []float32)", []string{"x"}, func(in []Mem) VecVirtual {
		return apply(VPMAXSD, in[0], zero())
	})
}
