package refine

import (
	"math"
	"math/bits"

	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/entropy"
	"github.com/klms-voice/klms/codec/internal/mdct"
	"github.com/klms-voice/klms/codec/internal/tables"
)

// A bin's size is a fixed-point number of cells. The first visit sends its
// whole part, and each later visit one bit of its fraction.
const (
	fractionBits = 7
	oneCell      = 1 << fractionBits
	maxVisits    = 1 + fractionBits
	maxSize      = 1<<16 - 1

	// In units of the expected RMS, the cell next to zero is 1.2 wide and the
	// others 1.6: three and four parts.
	part = 0.4
	// Small values are likelier, so a cell's mean lies below its middle, by the
	// square of its width over this.
	centroidDivisor = 7 * oneCell
	// zeroRoom is the RMS to fill in, against a cell's width, for a bin that is zero so far.
	zeroRoom = 0.3
)

// A pattern has a bit for each bin of a group.
type pattern uint8

const (
	patterns = 1 << mdct.GroupBins
	// hasLarge joins the first visit's pattern when some bin is two cells or more.
	hasLarge = patterns
	// busyContexts tells groups by how much the last first visit found.
	busyContexts = 4
	// Later visits share the tables of this one.
	lastModelledVisit = 3
)

// The entropy tables of the refinement.
var (
	// FirstTables code which bins are a cell or more, by band and by the group before.
	FirstTables = entropy.NewFamily(bands*busyContexts, 2*patterns, tables.FirstVisit)
	// LargeTables code the whole cells of such a bin, by how many there are in its group.
	LargeTables = entropy.NewFamily(mdct.GroupBins, 12, tables.Large)
	// HalfTables code which bins lie in the upper half of their cell, by band,
	// visit and which were not zero before.
	HalfTables = entropy.NewFamily(bands*lastModelledVisit*patterns, patterns, tables.Half)
)

// cells holds the four bins of a group.
type cells struct {
	sizes    uint64 // 16 bits each
	negative pattern
}

// eachBin has the lowest bit of every size.
const eachBin = 0x0001_0001_0001_0001

// plane gathers one bit of every size.
func plane(sizes uint64, bit int) pattern {
	return pattern((sizes >> (bit & 15) & eachBin) * (1<<60 | 1<<45 | 1<<30 | 1<<15) >> 60)
}

// spread is the inverse of plane, for bit 0.
func (p pattern) spread() uint64 { return uint64(p) * (1<<45 | 1<<30 | 1<<15 | 1) & eachBin }

// atLeast tells which sizes are 2^bit or more.
func atLeast(sizes uint64, bit int) pattern {
	return plane(sizes>>bit&((maxSize>>bit)*eachBin)+(1<<15-1)*eachBin, 15)
}

// cellsOf quantizes bins, of which scale makes the expected RMS 1.
func cellsOf(bins *[mdct.GroupBins]float32, scale float32) (c cells) {
	scale *= oneCell / part
	for k, x := range bins {
		// Positive floats are ordered as their bits are, and integers need no branch.
		const most = 0x4880_0000 // 2¹⁸
		parts := uint32(int32(math.Float32frombits(min(math.Float32bits(dsp.Abs(x*scale)), most))))
		c.sizes |= uint64(min(parts/3, (parts+oneCell)/4, maxSize)) << (16 * k)
		c.negative |= pattern(math.Float32bits(x)>>31) << k
	}
	return c
}

// A group is what has been said of four bins so far.
type group struct {
	cells
	awake  pattern // the bins that are not zero
	visits uint8
}

// quantize is the first visit. It returns the context for the next group's.
func (g *group) quantize(c *entropy.Coder, table *entropy.Table, exact cells) (busy int) {
	large := min(int(atLeast(exact.sizes, fractionBits+1)), 1)
	symbol := c.Symbol(table, int(atLeast(exact.sizes, fractionBits))+large*hasLarge)
	awake := pattern(symbol % patterns)
	whole, count := awake.spread(), int(ones[awake])
	if symbol >= hasLarge {
		for left := awake; left != 0; left &= left - 1 {
			at := 16 * bits.TrailingZeros8(uint8(left))
			more := c.Unsigned(&LargeTables[count-1], int(uint16(exact.sizes>>at))/oneCell-1)
			whole += uint64(min(more, maxSize/oneCell-1)) << at
		}
	}
	g.add(c, whole<<fractionBits, awake, exact)
	return min(count+symbol/hasLarge, busyContexts-1)
}

// halve is a later visit.
func (g *group) halve(c *entropy.Coder, band int, exact cells) {
	bit, visit := fractionBits-int(g.visits), min(int(g.visits), lastModelledVisit)-1
	table := &HalfTables[(band*lastModelledVisit+visit)*patterns+int(g.awake)]
	upper := pattern(c.Symbol(table, int(plane(exact.sizes, bit))))
	g.add(c, upper.spread()<<(bit&15), upper&^g.awake, exact)
}

// add codes the signs of the bins that a visit has woken. If they fit, the visit counts.
func (g *group) add(c *entropy.Coder, sizes uint64, woken pattern, exact cells) {
	woken %= patterns
	signs := c.Uniform(int(ones[woken]), int(packed[woken][exact.negative%patterns]))
	if !c.Exhausted() {
		g.sizes, g.negative, g.awake = g.sizes|sizes, g.negative|unpacked[woken][signs%patterns], g.awake|woken
		g.visits++
	}
}

// ones counts a pattern's bins. packed[p][q] is the bits of q in those bins,
// side by side, and unpacked is its inverse.
var ones, packed, unpacked = func() (ones [patterns]uint8, packed, unpacked [patterns][patterns]pattern) {
	for p := range pattern(patterns) {
		ones[p] = uint8(bits.OnesCount8(uint8(p)))
		for q := range pattern(patterns) {
			for k := mdct.GroupBins - 1; k >= 0; k-- {
				if p>>k&1 == 1 {
					packed[p][q] = packed[p][q]<<1 | q>>k&1
				}
			}
			unpacked[p][packed[p][q]] = p & q
		}
	}
	return ones, packed, unpacked
}()

// flags spells a pattern as ones and zeros.
var flags = func() (f [patterns][mdct.GroupBins]float32) {
	for p := range f {
		for k := range f[p] {
			f[p][k] = float32(p >> k & 1)
		}
	}
	return f
}()

// addTo adds the mean of each bin's cell to bins, and sets room.
func (g *group) addTo(bins, room *[mdct.GroupBins]float32, scale float32) {
	width := int32(oneCell) >> (g.visits - 1)
	middle := width/2 - width*width/centroidDivisor
	positive, negative, asleep := &flags[(g.awake&^g.negative)%patterns], &flags[g.negative%patterns], &flags[^g.awake%patterns]
	lacking := float32(width) * (zeroRoom * 3 * part / oneCell)
	scale *= part / oneCell
	for k := range bins {
		size := int32(uint16(g.sizes>>(16*k))) + middle
		bins[k] += float32(float32(scale*float32(max(3*size, 4*size-oneCell))) * (positive[k] - negative[k]))
		room[k] = lacking * asleep[k]
	}
}
