package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const vectorBytes = 32

// apply emits an instruction whose result goes to a new register. As in all Go
// assembly the operands are reversed: apply(VSUBPS, a, b) is b - a.
func apply(instruction func(...Op), a Op, b VecVirtual) VecVirtual {
	result := YMM()
	instruction(a, b, result)
	return result
}

func mul(a Op, b VecVirtual) VecVirtual { return apply(VMULPS, a, b) }

// add starts a sum when b is nil.
func add(a Op, b VecVirtual) VecVirtual {
	if b == nil {
		return a.(VecVirtual)
	}
	return apply(VADDPS, a, b)
}

func zero() VecVirtual {
	v := YMM()
	VXORPS(v, v, v)
	return v
}

func load(m Mem) VecVirtual {
	v := YMM()
	VMOVUPS(m, v)
	return v
}

func broadcast(m Mem) VecVirtual {
	v := YMM()
	VBROADCASTSS(m, v)
	return v
}

var constants = map[[8]uint32]Mem{}

// constant returns a vector in memory whose lanes are given by lane.
func constant(lane func(i uint32) uint32) Mem {
	var values [8]uint32
	for i := range values {
		values[i] = lane(uint32(i))
	}
	if _, ok := constants[values]; !ok {
		constants[values] = GLOBL(fmt.Sprint("lanes", len(constants)), RODATA|NOPTR)
		for i, v := range values {
			DATA(4*i, U32(v))
		}
	}
	return constants[values]
}

func integer(v uint32) Mem { return constant(func(uint32) uint32 { return v }) }
func float(v float32) Mem  { return integer(math.Float32bits(v)) }

func convert(instruction func(...Op), from Op) VecVirtual {
	result := YMM()
	instruction(from, result)
	return result
}

func withSign(sign, size VecVirtual) VecVirtual {
	result := YMM()
	VPSIGND(sign, size, result)
	return result
}

// choose is yes in the lanes where mask is negative, and no elsewhere.
func choose(mask, yes, no VecVirtual) VecVirtual {
	result := YMM()
	VBLENDVPS(mask, yes, no, result)
	return result
}

// blend is yes in the lanes whose bits are set, and no elsewhere.
func blend(lanes uint8, yes, no VecVirtual) VecVirtual {
	result := YMM()
	VBLENDPS(U8(lanes), yes, no, result)
	return result
}
