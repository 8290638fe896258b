package main

import (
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
)

// trellis is the twin of lowband's paths.extendGo.
func trellis() {
	TEXT("extendAVX2", NOSPLIT, "func(p, c, predictions, prices *byte, wanted, forgiven float32)")
	p, c, prices := Load(Param("p"), GP64()), Load(Param("c"), GP64()), Load(Param("prices"), GP64())
	predictions := Mem{Base: Load(Param("predictions"), GP64())}
	vector := func(i int) Mem { return Mem{Base: p, Disp: i * vectorBytes} }
	number := func(i int) VecVirtual { return broadcast(Mem{Base: p, Disp: 4 * i}) }
	wanted, forgiven := NewParamAddr("wanted", 32), NewParamAddr("forgiven", 36)
	odd := constant(func(i uint32) uint32 { return i & 1 })

	aim := mul(number(pathPerStep), add(vector(pathWeighted), add(vector(pathCarried), apply(VSUBPS, broadcast(forgiven), broadcast(wanted)))))
	ideal := apply(VSUBPS, mul(predictions, mul(number(pathUnit), number(pathPerStep))), aim)
	steps := apply(VMINPS, float(4095), apply(VANDPS, integer(1<<31-1), ideal))
	gridOffset := constant(func(i uint32) uint32 { return math.Float32bits(float32(i >> 1 & 1)) })
	halves, lowerSize := mul(float(0.5), add(gridOffset, steps)), YMM()
	lower := convert(VCVTTPS2DQ, halves)
	VROUNDPS(U8(3), halves, lowerSize)

	recent, class := load(vector(pathRecent)), zero()
	for _, bound := range []uint32{2, 6, 11, 18, 28, 44, 72} {
		class = apply(VPSUBD, apply(VPCMPGTD, integer(bound-1), recent), class)
	}
	const zeroPrice, onePrice, furtherPrice = 0, 1, 2
	price := func(field int) VecVirtual {
		onGrid := func(grid int) VecVirtual {
			return apply(VPERMPS, Mem{Base: prices, Disp: (3*grid + field) * vectorBytes}, class)
		}
		return blend(0b11001100, onGrid(1), onGrid(0))
	}
	further := price(furtherPrice)
	upperPrice := add(mul(lowerSize, further), price(onePrice))
	lowerPrice := choose(apply(VPCMPEQD, zero(), lower), price(zeroPrice), apply(VSUBPS, further, upperPrice))
	below := apply(VSUBPS, gridOffset, add(lowerSize, lowerSize))
	total := func(multiple, price VecVirtual) VecVirtual {
		miss := apply(VSUBPS, multiple, steps)
		return add(mul(miss, miss), add(vector(pathCost), price))
	}
	multiples := [2]VecVirtual{apply(VMAXPS, zero(), below), add(float(2), below)}
	cost := [2]VecVirtual{total(multiples[0], lowerPrice), total(multiples[1], upperPrice)}

	// Bit 0 of lowerBranch is the branch that the lower pulse takes. A state's bit 0 is the branch into it.
	lowerBranch := apply(VXORPS, constant(func(i uint32) uint32 { return (i ^ i>>2) & 1 }), lower)
	swapped := apply(VPSLLD, U8(31), lowerBranch)
	byBranch := func(v [2]VecVirtual) [2]VecVirtual {
		return [2]VecVirtual{choose(swapped, v[1], v[0]), choose(swapped, v[0], v[1])}
	}
	arriving := func(v [2]VecVirtual, from VecVirtual) VecVirtual {
		return blend(0b10101010, apply(VPERMPS, v[1], from), apply(VPERMPS, v[0], from))
	}
	cost, multiples = byBranch(cost), byBranch(multiples)
	var rivals, offers [2]VecVirtual
	for r := range rivals {
		rivals[r] = load(constant(func(i uint32) uint32 { return i>>1 + 4*uint32(r) }))
		offers[r] = arriving(cost, rivals[r])
	}
	second := YMM()
	VCMPPS(U8(1), offers[0], offers[1], second)
	parents := choose(second, rivals[1], rivals[0])
	inherit := func(from Op) VecVirtual { return apply(VPERMPS, from, parents) }
	VMOVUPS(parents, vector(pathParents))
	multiple := arriving(multiples, parents)
	misses := mul(multiple, inherit(apply(VORPS, apply(VANDPS, integer(1<<31), ideal), number(pathStepInUnits))))
	VMOVUPS(misses, vector(pathMisses))
	VMOVUPS(choose(second, offers[1], offers[0]), vector(pathCost))

	size := apply(VPADDD, apply(VANDPS, integer(1), apply(VXORPS, odd, inherit(lowerBranch))), inherit(lower))
	sign, whole := apply(VORPS, integer(1), inherit(ideal)), convert(VCVTTPS2DQ, multiple)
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
