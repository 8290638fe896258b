package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// The layout of lowband.paths: first in vectors, then in numbers.
const (
	pathCost = iota
	pathBranches
	pathRecent
	pathCarried
	pathWeighted
	pathParents
	pathMisses
	pathErrors

	predictorOrder = 12
	weightingOrder = 16

	pathPredictor   = 8 * (pathErrors + weightingOrder)
	pathWeights     = pathPredictor + predictorOrder
	pathPerStep     = pathWeights + weightingOrder
	pathUnit        = pathPerStep + 1
	pathStepInUnits = pathUnit + 1
	pathBitCost     = pathStepInUnits + 1
)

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

// trellis is the twin of lowband's paths.extendGo.
func trellis() {
	TEXT("extendAVX2", NOSPLIT, "func(p, c, predictions, costs *byte, wanted, forgiven float32)")
	p, c, costs := Load(Param("p"), GP64()), Load(Param("c"), GP64()), Load(Param("costs"), GP64())
	predictions := Mem{Base: Load(Param("predictions"), GP64())}
	vector := func(i int) Mem { return Mem{Base: p, Disp: i * vectorBytes} }
	number := func(i int) VecVirtual { return broadcast(Mem{Base: p, Disp: 4 * i}) }
	wanted, forgiven := NewParamAddr("wanted", 32), NewParamAddr("forgiven", 36)
	grid, odd := constant(func(i uint32) uint32 { return i >> 1 & 1 }), constant(func(i uint32) uint32 { return i & 1 })
	multiple := func(size VecVirtual, grid Op) VecVirtual {
		return apply(VPMAXSD, zero(), apply(VPSUBD, grid, apply(VPADDD, size, size)))
	}

	ideal := add(vector(pathWeighted), add(vector(pathCarried), apply(VSUBPS, broadcast(forgiven), broadcast(wanted))))
	ideal = mul(number(pathPerStep), apply(VSUBPS, mul(predictions, number(pathUnit)), ideal))
	steps := apply(VMINPS, float(4095), apply(VANDPS, integer(1<<31-1), ideal))
	lower := convert(VCVTTPS2DQ, mul(float(0.5), add(convert(VCVTDQ2PS, grid), steps)))

	recent, context := load(vector(pathRecent)), load(grid)
	for _, bound := range []uint32{2, 6, 11, 18, 28, 44, 72} {
		context = apply(VPADDD, apply(VANDPS, integer(2), apply(VPCMPGTD, integer(bound-1), recent)), context)
	}
	index := apply(VPADDD, apply(VPMINSD, integer(14), lower), apply(VPSLLD, U8(4), context))
	var cost [2]VecVirtual
	for up := range cost {
		bits, all := zero(), load(integer(math.MaxUint32))
		VGATHERDPS(all, Mem{Base: costs, Disp: 4 * up, Index: index, Scale: 4}, bits)
		VTESTPS(index, all) // keeps the gather's three registers distinct
		miss := apply(VSUBPS, convert(VCVTDQ2PS, multiple(apply(VPADDD, integer(uint32(up)), lower), grid)), steps)
		cost[up] = add(mul(bits, number(pathBitCost)), add(vector(pathCost), mul(miss, miss)))
	}

	// Bit 0 of lowerBranch is the branch that the lower pulse takes.
	lowerBranch := apply(VXORPS, constant(func(i uint32) uint32 { return (i ^ i>>2) & 1 }), lower)
	swapped, oddLanes := apply(VPSLLD, U8(31), lowerBranch), load(constant(func(i uint32) uint32 { return i << 31 }))
	byBranch := [2]VecVirtual{choose(swapped, cost[1], cost[0]), choose(swapped, cost[0], cost[1])}
	var rivals, offers [2]VecVirtual
	for r := range rivals {
		rivals[r] = load(constant(func(i uint32) uint32 { return i>>1 + 4*uint32(r) }))
		offers[r] = choose(oddLanes, apply(VPERMPS, byBranch[1], rivals[r]), apply(VPERMPS, byBranch[0], rivals[r]))
	}
	second := YMM()
	VCMPPS(U8(1), offers[0], offers[1], second)
	parents := choose(second, rivals[1], rivals[0])
	inherit := func(from Op) VecVirtual { return apply(VPERMPS, from, parents) }
	VMOVUPS(parents, vector(pathParents))
	VMOVUPS(choose(second, offers[1], offers[0]), vector(pathCost))

	size := apply(VPADDD, apply(VANDPS, integer(1), apply(VXORPS, odd, inherit(lowerBranch))), inherit(lower))
	sign, whole := apply(VORPS, integer(1), inherit(ideal)), multiple(size, inherit(grid))
	misses := mul(number(pathStepInUnits), convert(VCVTDQ2PS, withSign(sign, whole)))
	VMOVUPS(misses, vector(pathMisses))
	VMOVUPS(apply(VORPS, odd, apply(VPSLLD, U8(1), inherit(vector(pathBranches)))), vector(pathBranches))
	recent = inherit(vector(pathRecent))
	change := apply(VPSUBD, recent, apply(VPMINSD, integer(255), apply(VPSLLD, U8(4), whole)))
	VMOVUPS(apply(VPADDD, apply(VPSRAD, U8(2), change), recent), vector(pathRecent))

	excitation := mul(number(pathUnit), add(misses, inherit(predictions)))
	latest := add(inherit(vector(pathCarried)), apply(VSUBPS, excitation, broadcast(wanted)))
	for i, field := range []VecVirtual{withSign(sign, size), excitation, add(inherit(vector(pathWeighted)), latest)} {
		VMOVUPS(field, Mem{Base: c, Disp: i * vectorBytes})
	}
	carried, weighted := zero(), zero()
	for k := range weightingOrder {
		older := inherit(vector(pathErrors + k))
		VMOVUPS(latest, vector(pathErrors+k))
		if k < predictorOrder {
			carried = add(mul(latest, number(pathPredictor+k)), carried)
		}
		weighted, latest = add(mul(latest, number(pathWeights+k)), weighted), older
	}
	VMOVUPS(carried, vector(pathCarried))
	VMOVUPS(weighted, vector(pathWeighted))
	VZEROUPPER()
	RET()
}
