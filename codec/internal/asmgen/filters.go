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

func (s settings) kernel(dot VecVirtual) VecVirtual {
	return add(mul(mul(s.get(settingQuadratic), dot), dot), dot)
}

// rate returns the new running power, and the gain of the update for each unit of error.
func (s settings) rate(norm, power VecVirtual) (smoothed, rate VecVirtual) {
	kernel := s.kernel(norm)
	smoothed = add(mul(apply(VSUBPS, power, kernel), s.get(settingTracking)), power)
	divisor := add(s.get(settingFloor), apply(VMAXPS, smoothed, mul(s.get(settingStep), kernel)))
	return smoothed, apply(VDIVPS, divisor, s.get(settingStep))
}

// An outlook is klms.outlook.
type outlook struct{ constant, linear, square, overlap VecVirtual }

// predict is the prediction after the newest sample.
func (s settings) predict(o outlook, newest, before, gain VecVirtual) VecVirtual {
	dot := add(mul(before, newest), o.overlap)
	known := add(o.constant, mul(newest, add(o.linear, mul(o.square, newest))))
	high := s.get(settingLimit)
	return apply(VMAXPS, apply(VSUBPS, high, zero()), apply(VMINPS, high, add(known, mul(gain, s.kernel(dot)))))
}

func plus(a, b VecVirtual) VecVirtual { return add(a, b) }

// bank is the twin of eight steps of a klms.Filter, one in each lane.
func bank() {
	TEXT("stepLanesAVX2", NOSPLIT, "func(lanes, parents, misses, settings *byte)")
	lanes, s := Load(Param("lanes"), GP64()), settings{Load(Param("settings"), GP64())}
	vector := func(i int) Mem { return Mem{Base: lanes, Disp: i * vectorBytes} }
	misses := Mem{Base: Load(Param("misses"), GP64())}

	// Nothing here waits for the choice of parents, so it runs while that is being made.
	var x [klmsOrder + 1]VecVirtual
	for i := range klmsOrder {
		x[i+1] = load(vector(filterPast + i))
	}
	row := func(i int) VecVirtual {
		sum := load(vector(linearWeight(i)))
		for j := klmsOrder - 1; j >= max(i, 1); j-- {
			sum = add(mul(vector(productWeight(i, j)), x[j]), sum)
		}
		return sum
	}
	spill := func(v VecVirtual) Mem {
		local := AllocLocal(vectorBytes)
		VMOVUPS(v, local)
		return local
	}
	norm := spill(treeSum(0, func(i int) VecVirtual { return mul(x[i+1], x[i+1]) }, plus))
	constant := spill(treeSum(1, func(i int) VecVirtual { return mul(x[i], row(i)) }, plus))
	linear, overlap := row(0), treeSum(1, func(i int) VecVirtual { return mul(x[i], x[i+1]) }, plus)
	power, rate := s.rate(load(norm), load(vector(filterPower)))

	parents := load(Mem{Base: Load(Param("parents"), GP64())})
	inherit := func(from Op) VecVirtual { return apply(VPERMPS, from, parents) }
	VMOVUPS(inherit(power), vector(filterPower))
	gain, newest := mul(misses, inherit(rate)), add(misses, inherit(vector(filterPrediction)))
	x[1] = inherit(x[1])
	o := outlook{inherit(constant), inherit(linear), inherit(vector(productWeight(0, 0))), inherit(overlap)}
	VMOVUPS(s.predict(o, newest, x[1], gain), vector(filterPrediction))

	// Nor does the next choice wait for this.
	for i := 1; i < klmsOrder; i++ {
		x[i+1] = inherit(vector(filterPast + i))
		VMOVUPS(x[i], vector(filterPast+i))
	}
	VMOVUPS(newest, vector(filterPast))
	move := func(weight int, by VecVirtual) { VMOVUPS(add(by, inherit(vector(weight))), vector(weight)) }
	for i := range klmsOrder {
		move(linearWeight(i), mul(gain, x[i+1]))
	}
	productGain := mul(s.get(settingQuadratic), gain)
	for i := range klmsOrder {
		g := mul(productGain, x[i+1])
		for j := i; j < klmsOrder; j++ {
			if j == i+1 {
				g = add(g, g)
			}
			move(productWeight(i, j), mul(x[j+1], g))
		}
	}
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
	ageing := load(constant(func(lane uint32) uint32 { return (lane + 7) % 8 }))
	head := apply(VPERMPS, past[0], ageing)
	aged := [2]VecVirtual{blend(1, zero(), head), blend(0b11111100, zero(), blend(1, head, apply(VPERMPS, past[1], ageing)))}
	smoothed, rate := s.rate(acrossLanes(mul(past[0], past[0]), mul(past[1], past[1])), power)
	VMOVAPS(smoothed, power)
	var rows [2]VecVirtual
	for half := range rows {
		rows[half] = load(field(linearWeight(8 * half)))
		for j := klmsOrder - 1; j >= max(8*half, 1); j-- {
			rows[half] = add(mul(field(productWeight(8*half, j)), broadcast(sample(j))), rows[half])
		}
	}
	o := outlook{
		constant: acrossLanes(mul(rows[0], aged[0]), mul(rows[1], aged[1])),
		linear:   apply(VPERMPS, rows[0], zero()),
		square:   broadcast(field(productWeight(0, 0))),
		overlap:  acrossLanes(mul(past[0], aged[0]), mul(past[1], aged[1])),
	}
	miss := broadcast(sample(0))
	gain, newest := mul(miss, rate), add(miss, prediction)
	VMOVSS(newest.AsX(), sample(0))
	VMOVAPS(s.predict(o, newest, broadcast(sample(1)), gain), prediction)

	productGain := mul(s.get(settingQuadratic), gain)
	move := func(weight int, by VecVirtual) { VMOVUPS(add(field(weight), by), field(weight)) }
	for half := range past {
		first := 8 * half
		move(linearWeight(first), mul(gain, past[half]))
		g := mul(productGain, past[half])
		for j := klmsOrder - 1; j >= first; j-- {
			// Twice for a product of two samples, once for a square, and nothing outside the triangle.
			times := constant(func(lane uint32) uint32 { return math.Float32bits(float32(min(max(j+1-first-int(lane), 0), 2))) })
			move(productWeight(first, j), mul(broadcast(sample(j+1)), mul(times, g)))
		}
	}
	VMOVAPS(blend(1, newest, aged[0]), past[0])
	VMOVAPS(aged[1], past[1])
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
