package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// settings reads klms.Settings.
type settings struct{ base Register }

func (s settings) get(field int) VecVirtual { return broadcast(Mem{Base: s.base, Disp: 4 * field}) }

// rate returns the new running power, and the gain of the update for each unit of error.
func (s settings) rate(norm, power VecVirtual) (smoothed, rate VecVirtual) {
	kernel := add(mul(mul(s.get(settingQuadratic), norm), norm), norm)
	smoothed = add(mul(apply(VSUBPS, power, kernel), s.get(settingTracking)), power)
	divisor := add(s.get(settingFloor), apply(VMAXPS, smoothed, mul(s.get(settingStep), kernel)))
	return smoothed, apply(VDIVPS, divisor, s.get(settingStep))
}

func (s settings) limit(x VecVirtual) VecVirtual {
	high := s.get(settingLimit)
	return apply(VMAXPS, apply(VSUBPS, high, zero()), apply(VMINPS, high, x))
}

func plus(a, b VecVirtual) VecVirtual { return add(a, b) }

// bank is the twin of eight steps of a klms.Filter, one in each lane.
func bank() {
	TEXT("stepLanesAVX2", NOSPLIT, "func(lanes, parents, misses, settings *byte)")
	lanes, s := Load(Param("lanes"), GP64()), settings{Load(Param("settings"), GP64())}
	vector := func(i int) Mem { return Mem{Base: lanes, Disp: i * vectorBytes} }
	misses := Mem{Base: Load(Param("misses"), GP64())}

	// The rate comes before the choice of parents, so that it need not wait for it.
	norm := treeSum(func(i int) VecVirtual { return mul(vector(filterPast+i), load(vector(filterPast+i))) }, plus)
	power, rate := s.rate(norm, load(vector(filterPower)))
	parents := load(Mem{Base: Load(Param("parents"), GP64())})
	inherit := func(from Op) VecVirtual { return apply(VPERMPS, from, parents) }
	VMOVUPS(inherit(power), vector(filterPower))
	quotient := mul(misses, inherit(rate))
	gain, productGain := AllocLocal(vectorBytes), AllocLocal(vectorBytes)
	VMOVUPS(quotient, gain)
	VMOVUPS(mul(s.get(settingQuadratic), quotient), productGain)

	x := [klmsOrder + 1]Op{vector(filterPast)}
	for i := range klmsOrder {
		x[i+1] = inherit(vector(filterPast + i))
	}
	VMOVUPS(add(misses, inherit(vector(filterPrediction))), x[0])

	// The longest rows go first, and their chains of additions end behind the others.
	var terms [klmsOrder]Mem
	for i := range klmsOrder {
		old := x[i+1].(VecVirtual)
		if i > 0 {
			VMOVUPS(x[i], vector(filterPast+i))
		}
		row := add(mul(gain, old), inherit(vector(linearWeight(i))))
		VMOVUPS(row, vector(linearWeight(i)))
		g := mul(productGain, old)
		g = add(g, g)
		for j := klmsOrder - 1; j >= i; j-- {
			if j == i {
				g = mul(productGain, old)
			}
			w := add(mul(x[j+1], g), inherit(vector(productWeight(i, j))))
			VMOVUPS(w, vector(productWeight(i, j)))
			row = add(mul(x[j], w), row)
		}
		terms[i] = AllocLocal(vectorBytes)
		VMOVUPS(mul(x[i], row), terms[i])
	}
	VMOVUPS(s.limit(treeSum(func(i int) VecVirtual { return load(terms[i]) }, plus)), vector(filterPrediction))
	VZEROUPPER()
	RET()
}

// acrossLanes is treeSum of the eight lanes of head and the first two of tail,
// whose others are zero. Every lane gets the sum.
func acrossLanes(head, tail VecVirtual) VecVirtual {
	sum, other := add(head, tail), YMM()
	VPERM2F128(U8(1), sum, sum, other)
	sum = add(other, sum)
	for _, order := range []U8{0b01001110, 0b10110001} {
		other = YMM()
		VPERMILPS(order, sum, other)
		sum = add(other, sum)
	}
	return sum
}

// run is the twin of many steps of one klms.Filter, with a row in each lane.
func run() {
	TEXT("runAVX2", NOSPLIT, "func(f *byte, samples []float32, settings *byte)")
	f, s := Load(Param("f"), GP64()), settings{Load(Param("settings"), GP64())}
	at, left := Load(Param("samples").Base(), GP64()), Load(Param("samples").Len(), GP64())
	field := func(i int) Mem { return Mem{Base: f, Disp: 4 * i} }
	sample := func(age int) Mem { return Mem{Base: at, Disp: 4 * (klmsOrder - age)} }
	past := [2]VecVirtual{load(field(filterPast)), load(field(filterPast + 8))}
	power, prediction := broadcast(field(filterPower)), broadcast(field(filterPrediction))
	SUBQ(U8(klmsOrder), left)

	Label("next")
	smoothed, rate := s.rate(acrossLanes(mul(past[0], past[0]), mul(past[1], past[1])), power)
	VMOVAPS(smoothed, power)
	miss := broadcast(sample(0))
	gain, newest := mul(miss, rate), add(miss, prediction)
	VMOVSS(newest.AsX(), sample(0))
	productGain := mul(s.get(settingQuadratic), gain)

	var rows [2]VecVirtual
	for half := range rows {
		first := 8 * half
		row := add(field(linearWeight(first)), mul(gain, past[half]))
		VMOVUPS(row, field(linearWeight(first)))
		g, older := mul(productGain, past[half]), broadcast(sample(klmsOrder))
		for j := klmsOrder - 1; j >= first; j-- {
			newer := newest
			if j > 0 {
				newer = broadcast(sample(j))
			}
			// Twice for a product of two samples, once for a square, and nothing outside the triangle.
			times := constant(func(lane uint32) uint32 { return math.Float32bits(float32(min(max(j+1-first-int(lane), 0), 2))) })
			w := add(field(productWeight(first, j)), mul(older, mul(times, g)))
			VMOVUPS(w, field(productWeight(first, j)))
			row, older = add(mul(newer, w), row), newer
		}
		rows[half] = row
	}
	ageing := load(constant(func(lane uint32) uint32 { return (lane + 7) % 8 }))
	head := apply(VPERMPS, past[0], ageing)
	VMOVAPS(blend(0b11111100, zero(), blend(1, head, apply(VPERMPS, past[1], ageing))), past[1])
	VMOVAPS(blend(1, newest, head), past[0])
	VMOVAPS(s.limit(acrossLanes(mul(rows[0], past[0]), mul(rows[1], past[1]))), prediction)
	ADDQ(U8(4), at)
	DECQ(left)
	JG(LabelRef("next"))

	VMOVUPS(past[0], field(filterPast))
	VMOVUPS(past[1], field(filterPast+8))
	VMOVSS(power.AsX(), field(filterPower))
	VMOVSS(prediction.AsX(), field(filterPrediction))
	VZEROUPPER()
	RET()
}
