package main

import (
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
