// Package entropy is a range coder whose output can be cut at any byte.
//
// One Coder type both writes and reads: each method takes a value and returns
// it when writing, and ignores it and returns the coded one when reading. So
// the syntax of a frame is written once and the two directions cannot differ.
//
// The bytes are the digits of a fraction. A reader that has only the first of
// them knows an interval, and yields symbols for as long as that whole
// interval lies inside one symbol's.
package entropy

import (
	"encoding/binary"
	"math/bits"
)

// Capacity is the most bytes that a Coder writes.
const Capacity = 254

const (
	windowBytes = 4
	// slack is how far past its limit a Coder can reach before it notices.
	slack = 3 * windowBytes
)

// A Coder writes or reads one frame. Once it is Exhausted it yields zeros.
type Coder struct {
	// Observe, if set, sees each symbol coded. Training counts with it.
	Observe func(table *Table, symbol int)

	reading   bool
	exhausted bool
	width     uint32 // of the current interval, at least 2²⁴
	offset    uint32 // writing: the interval's start; reading: the fraction, from that start
	shifted   int    // bytes that have left the window
	size      int    // bytes to write, or bytes there are to read
	data      [Capacity + slack]byte
	// added is what a writer has added to the fraction at each place of the
	// window. Carrying only at the end spares every symbol a branch.
	added [Capacity + slack]uint64
}

// StartWriting begins a frame of at most Capacity bytes.
func (c *Coder) StartWriting() {
	c.reading, c.exhausted, c.width, c.offset, c.shifted, c.size = false, false, 1<<32-1, 0, 0, Capacity
	clear(c.added[:])
}

// StartReading begins to read data, of which it keeps a copy.
func (c *Coder) StartReading(data []byte) {
	c.reading, c.width, c.shifted, c.size = true, 1<<32-1, 0, copy(c.data[:Capacity], data)
	clear(c.data[c.size:])
	c.offset = c.window()
	c.exhausted = c.offset >= c.width
}

// Limit makes a writer Exhausted once size bytes are full.
func (c *Coder) Limit(size int) { c.size = size }

// Exhausted reports that a symbol did not fit, or was not wholly received.
func (c *Coder) Exhausted() bool { return c.exhausted }

// Bits is the information coded so far, rounded up.
func (c *Coder) Bits() int { return 8*c.shifted + bits.LeadingZeros32(c.width) + 1 }

// Symbol codes a symbol of table.
func (c *Coder) Symbol(table *Table, symbol int) int {
	if c.exhausted {
		return 0
	}
	unit := c.width >> precision
	if c.reading {
		symbol = table.find(c.offset / unit)
	}
	start, end := unit*uint32(table.below[symbol]), unit*uint32(table.below[symbol+1])
	if symbol == table.last {
		end = c.width
	}
	if c.reading {
		c.checkRead(start, end-start)
		c.read(start, end-start)
	} else {
		c.write(start, end-start)
	}
	if c.exhausted {
		return 0
	}
	if c.Observe != nil {
		c.Observe(table, symbol)
	}
	return symbol
}

// Uniform codes a number of count bits, at most 12, all values being equally likely.
func (c *Coder) Uniform(count, value int) int {
	if c.exhausted {
		return 0
	}
	unit := c.width >> (count & 15)
	if !c.reading {
		c.write(unit*uint32(value), unit)
		return value
	}
	value = int(c.offset / unit)
	// No writer leaves the fraction in the sliver above the last value.
	c.exhausted = value>>(count&15) != 0
	c.checkRead(unit*uint32(value), unit)
	c.read(unit*uint32(value), unit)
	if c.exhausted {
		return 0
	}
	return value
}

// write narrows the interval to a part of it.
func (c *Coder) write(start, width uint32) {
	shift := bits.LeadingZeros32(width|1) & 24
	c.added[c.shifted] += uint64(start)
	c.offset, c.width = (c.offset+start)<<shift, width<<shift
	c.shifted += shift >> 3
	c.exhausted = c.shifted > c.size
}

// checkRead notices when missing bytes could move the fraction out of a part of the interval.
func (c *Coder) checkRead(start, width uint32) {
	if missing := c.shifted + windowBytes - c.size; missing > 0 && 1<<(8*missing) > uint64(start+width-c.offset) {
		c.exhausted = true
	}
}

// read narrows the interval to the part that holds the fraction.
func (c *Coder) read(start, width uint32) {
	shift := bits.LeadingZeros32(width|1) & 24
	next := binary.BigEndian.Uint32(c.data[c.shifted+windowBytes:])
	c.offset, c.width = uint32((uint64(c.offset-start)<<32|uint64(next))<<shift>>32), width<<shift
	c.shifted += shift >> 3
}

// Finish ends writing and returns as many bytes as the limit allows. They are
// valid until the next start.
func (c *Coder) Finish() []byte {
	c.added[c.shifted] += uint64(c.width / 2)
	clear(c.data[c.shifted:])
	var sum uint64
	for at := c.shifted + windowBytes - 1; at >= 0; at-- {
		if place := at - (windowBytes - 1); place >= 0 {
			sum += c.added[place]
		}
		c.data[at], sum = byte(sum), sum>>8
	}
	return c.data[:c.size]
}

// A Mark is a point between two symbols of a writer.
type Mark struct {
	shifted       int
	offset, width uint32
}

// Mark returns the current point.
func (c *Coder) Mark() Mark { return Mark{c.shifted, c.offset, c.width} }

// BytesTo reports, after Finish, how many bytes a reader needs to reach m.
func (c *Coder) BytesTo(m Mark) int {
	var window uint32
	for n := 1; ; n++ {
		missing := 8 * (windowBytes - n)
		window |= uint32(c.data[m.shifted+n-1]) << missing
		if uint64(window-m.offset)+1<<missing <= uint64(m.width) {
			return m.shifted + n
		}
	}
}

// BytesRead reports how many bytes a reader needed to get this far.
func (c *Coder) BytesRead() int { return c.BytesTo(Mark{c.shifted, c.window() - c.offset, c.width}) }

func (c *Coder) window() uint32 { return binary.BigEndian.Uint32(c.data[c.shifted:]) }

// MostBytes bounds what BytesTo will report, which depends on the symbols after m.
func (m Mark) MostBytes() int { return m.shifted + windowBytes }
