// Package mixture quantizes vectors with a trained mixture of Gaussians. A
// vector is sent as the component that suits it and its coordinates along that
// component's principal axes, rounded and entropy coded. That comes close to
// a vector quantizer of 20 to 50 bits, at any step size, and needs no earlier
// frame.
package mixture

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/entropy"
	"github.com/klms-voice/klms/codec/internal/tables"
	"github.com/klms-voice/klms/codec/internal/tune"
)

const (
	// MaxSize is the length of the longest vector.
	MaxSize = 24

	// Coordinates are coded by their spread in steps, in classes 1.5 dB apart.
	spreadClasses    = 24
	classesPerOctave = 4
	classOfUnity     = 10
	// shortlist is how many of the likeliest components are tried in full.
	shortlist = 4
)

// CoordinateTables code the coordinates of every quantizer.
var CoordinateTables = entropy.NewFamily(spreadClasses, 48, tables.Coordinate)
var rdo = tune.F("MIXRDO", 0.1)

// A Code is a quantized vector.
type Code struct {
	Component   int
	Coordinates [MaxSize]int
}

// A Quantizer is a mixture made ready for use.
type Quantizer struct {
	// Choice codes the component.
	Choice entropy.Family

	size       int
	components []tables.Gaussian
	// For all components side by side, so that one product tries them all:
	analysis []float32 // size+1 rows; the last subtracts the mean
	weight   []float32 // 1/variance
}

// New prepares a mixture of components, whose frequencies are in choice.
func New(components []tables.Gaussian, choice [][]uint16) *Quantizer {
	size, count := len(components[0].Mean), len(components)
	q := &Quantizer{
		Choice: entropy.NewFamily(1, count, choice), size: size, components: components,
		analysis: make([]float32, (size+1)*size*count), weight: make([]float32, size*count),
	}
	for c, g := range components {
		for axis := range size {
			column := c*size + axis
			for i := range size {
				entry := g.Axes[axis*size+i] / g.Scale[i]
				q.analysis[i*size*count+column] = entry
				q.analysis[size*size*count+column] -= float32(entry * g.Mean[i])
			}
			q.weight[column] = dsp.Exp2(-2 * g.Spread[axis])
		}
	}
	return q
}

func (q *Quantizer) table(component, axis int, logStep float32) *entropy.Table {
	class := dsp.Round(classesPerOctave*(q.components[component].Spread[axis]-logStep)) + classOfUnity
	return &CoordinateTables[min(max(class, 0), spreadClasses-1)]
}

// Code writes or reads a code whose step is 2^logStep.
func (q *Quantizer) Code(c *entropy.Coder, code *Code, logStep float32) {
	code.Component = c.Symbol(&q.Choice[0], code.Component)
	for axis := range q.size {
		code.Coordinates[axis] = c.Signed(q.table(code.Component, axis, logStep), code.Coordinates[axis])
	}
}

// Vector sets dst to the vector that code stands for.
func (q *Quantizer) Vector(dst []float32, code *Code, logStep float32) {
	g := &q.components[code.Component]
	step := dsp.Exp2(logStep)
	var coordinates [MaxSize]float32
	for axis := range q.size {
		coordinates[axis] = step * float32(code.Coordinates[axis])
	}
	dsp.Combine(dst, coordinates[:q.size], g.Axes, q.size)
	for i := range dst {
		dst[i] = g.Mean[i] + float32(dst[i]*g.Scale[i])
	}
}

// Quantize returns the code for x with the least sum of bits and squared
// errors, each error weighted by bitsPerError, and its length in bits.
func (q *Quantizer) Quantize(x, bitsPerError []float32, logStep float32) (best Code, bestBits float32) {
	var input [MaxSize + 1]float32
	input[copy(input[:], x)] = 1
	var buffer [MaxSize * entropy.MaxSymbols / 2]float32
	coordinates := buffer[:len(q.weight)]
	dsp.Combine(coordinates, input[:q.size+1], q.analysis, len(coordinates))

	least, perStep := float32(1e30), dsp.Exp2(-logStep)
	for _, component := range q.likeliest(coordinates) {
		code, cost := Code{Component: component}, q.Choice[0].Cost(component)
		for axis, coordinate := range coordinates[component*q.size:][:q.size] {
			table := q.table(component, axis, logStep)
			code.Coordinates[axis] = round(dsp.Clamp(coordinate*perStep, -1000, 1000), table)
			cost += table.SignedCost(code.Coordinates[axis])
		}
		bits := cost
		var quantized [MaxSize]float32
		q.Vector(quantized[:q.size], &code, logStep)
		for i := range x {
			miss := x[i] - quantized[i]
			cost += float32(bitsPerError[i] * float32(miss*miss))
		}
		if cost < least {
			best, bestBits, least = code, bits, cost
		}
	}
	return best, bestBits
}

// round prefers the integer nearer zero where the bits saved outweigh the error.
func round(x float32, table *entropy.Table) int {
	nearest, smaller := dsp.Round(x), int(x)
	extraError := float32(2*dsp.Abs(x-float32(smaller))) - 1
	if extraError < rdo*(table.SignedCost(nearest)-table.SignedCost(smaller)) {
		return smaller
	}
	return nearest
}

// likeliest ranks components by the length of an ideal code for the vector.
func (q *Quantizer) likeliest(coordinates []float32) (components [shortlist]int) {
	const bitsPerSquare = 0.7213 // log2(e)/2
	lengths := [shortlist]float32{1e30, 1e30, 1e30, 1e30}
	for c := range q.components {
		var squares float32
		weight := q.weight[c*q.size:][:q.size]
		for axis, x := range coordinates[c*q.size:][:q.size] {
			squares += float32(weight[axis] * float32(x*x))
		}
		length := q.components[c].Overhead + float32(bitsPerSquare*squares)
		for i := shortlist - 1; i >= 0 && length < lengths[i]; i-- {
			if i+1 < shortlist {
				lengths[i+1], components[i+1] = lengths[i], components[i]
			}
			lengths[i], components[i] = length, c
		}
	}
	return components
}
