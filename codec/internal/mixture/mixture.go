// Package mixture quantizes vectors with a trained mixture of Gaussians. A
// vector is sent as the component that suits it and its coordinates along that
// component's principal axes, rounded and entropy coded. That comes close to
// a vector quantizer of 20 to 50 bits, at any step size, and needs no earlier
// frame.
package mixture

import (
	"math"

	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/entropy"
	"github.com/klms-voice/klms/codec/internal/tables"
)

const (
	// MaxSize is the length of the longest vector, padded to whole lanes.
	MaxSize = 24
	// maxComponents bounds a mixture, and maxCoordinates its components times its size.
	maxComponents  = 32
	maxCoordinates = 384

	// Coordinates are coded by their spread in steps, in classes 1.5 dB apart.
	spreadClasses = 24
	classOfUnity  = 10
	// shortlist is how many of the likeliest components are tried in full.
	shortlist = 3
	// roundUp is less than a half, as the integer nearer zero is cheaper.
	roundUp = 0.42
)

// CoordinateTables code the coordinates of every quantizer.
var CoordinateTables = entropy.NewFamily(spreadClasses, 48, tables.Coordinate)

// A Step is the size of the quantizer's cells, in quarters of an octave.
type Step int

// Log is log2 of the size.
func (s Step) Log() float32 { return float32(float32(s) * 0.25) }

// A Code is a quantized vector.
type Code struct {
	Component   int
	Coordinates [MaxSize]int
}

type component struct {
	*tables.Gaussian
	axes      [MaxSize * MaxSize]float32 // padded
	deviation [MaxSize]float32
	class     [MaxSize]int // at a Step of 0
}

func (c *component) table(axis int, step Step) *entropy.Table {
	return &CoordinateTables[min(max(c.class[axis]-int(step), 0), spreadClasses-1)]
}

// A Quantizer is a mixture made ready for use.
type Quantizer struct {
	// Choice codes the component.
	Choice entropy.Family

	size       int
	components []component
	// analysis has a row for each element and one that subtracts the mean. Its
	// columns give each axis of all components side by side, in deviations.
	analysis []float32
}

// New prepares a mixture of components, whose frequencies are in choice.
func New(gaussians []tables.Gaussian, choice [][]uint16) *Quantizer {
	size, count := len(gaussians[0].Mean), len(gaussians)
	q := &Quantizer{
		Choice: entropy.NewFamily(1, count, choice), size: size,
		components: make([]component, count), analysis: make([]float32, (size+1)*size*count),
	}
	for n := range q.components {
		c := &q.components[n]
		c.Gaussian = &gaussians[n]
		for axis, spread := range c.Spread {
			c.deviation[axis], c.class[axis] = dsp.Exp2(spread), dsp.Round(4*spread)+classOfUnity
			copy(c.axes[axis*MaxSize:], c.Axes[axis*size:][:size])
			column := axis*count + n
			for i := range size {
				entry := c.Axes[axis*size+i] / c.Scale[i] / c.deviation[axis]
				q.analysis[i*size*count+column] = entry
				q.analysis[size*size*count+column] -= float32(entry * c.Mean[i])
			}
		}
	}
	return q
}

// Code writes or reads a code.
func (q *Quantizer) Code(c *entropy.Coder, code *Code, step Step) {
	code.Component = c.Symbol(&q.Choice[0], code.Component)
	for axis := range q.size {
		code.Coordinates[axis] = c.Signed(q.components[code.Component].table(axis, step), code.Coordinates[axis])
	}
}

// Vector sets dst to the vector that code stands for.
func (q *Quantizer) Vector(dst []float32, code *Code, step Step) {
	c, size := &q.components[code.Component], dsp.Exp2(step.Log())
	var coordinates, sum [MaxSize]float32
	for axis := range q.size {
		coordinates[axis] = size * float32(code.Coordinates[axis])
	}
	dsp.Combine(sum[:], coordinates[:q.size], c.axes[:], MaxSize)
	for i := range dst {
		dst[i] = c.Mean[i] + float32(sum[i]*c.Scale[i])
	}
}

// A Search holds a vector as its likeliest components see it.
type Search struct {
	quantizer   *Quantizer
	vector      [MaxSize + 1]float32
	components  [shortlist]int
	coordinates [shortlist][MaxSize]float32
}

var bitsPerSquare = func() (w [MaxSize]float32) {
	for i := range w {
		w[i] = math.Log2E / 2
	}
	return w
}()

// Search ranks the components by the length of an ideal code for x.
func (q *Quantizer) Search(s *Search, x []float32) {
	s.quantizer = q
	s.vector[copy(s.vector[:], x)] = 1
	count := len(q.components)
	var deviations, squares [maxCoordinates]float32
	var lengths [maxComponents]float32
	dsp.Combine(deviations[:q.size*count], s.vector[:q.size+1], q.analysis, q.size*count)
	dsp.Multiply(squares[:], deviations[:], deviations[:])
	dsp.Combine(lengths[:count], bitsPerSquare[:q.size], squares[:], count)

	ranked := [shortlist]dsp.Rank{dsp.Last, dsp.Last, dsp.Last}
	for n, length := range lengths[:count] {
		const positive = 100 // more than any overhead is below zero
		rank := dsp.Ranked(length+q.components[n].Overhead+positive, n)
		for i := range ranked {
			ranked[i], rank = min(ranked[i], rank), max(ranked[i], rank)
		}
	}
	for i, rank := range ranked {
		n := rank.Index()
		s.components[i] = n
		for axis := range q.size {
			s.coordinates[i][axis] = deviations[axis*count+n] * q.components[n].deviation[axis]
		}
	}
}

// Quantize sets best to the code with the least sum of bits and squared errors,
// each error weighted by bitsPerError, and returns its length in bits.
func (s *Search) Quantize(best *Code, bitsPerError []float32, step Step) (bestBits float32) {
	q, least, perStep := s.quantizer, float32(math.MaxFloat32), dsp.Exp2(-step.Log())
	for i, n := range s.components {
		code, bits := Code{Component: n}, q.Choice[0].Cost(n)
		for axis, coordinate := range s.coordinates[i][:q.size] {
			steps := dsp.Clamp(coordinate*perStep, -1000, 1000)
			code.Coordinates[axis] = int(steps + dsp.WithSignOf(roundUp, steps))
			bits += q.components[n].table(axis, step).SignedCost(code.Coordinates[axis])
		}
		var quantized [MaxSize]float32
		q.Vector(quantized[:q.size], &code, step)
		cost := bits
		for k, weight := range bitsPerError {
			miss := s.vector[k] - quantized[k]
			cost += float32(weight * float32(miss*miss))
		}
		if cost < least {
			*best, bestBits, least = code, bits, cost
		}
	}
	return bestBits
}
