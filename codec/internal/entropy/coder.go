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
	minRange    = 1 << 24
)

// A Coder writes or reads one frame. Once it is Exhausted it yields zeros.
type Coder struct {
	// Observe, if set, sees each symbol coded. Training counts with it.
	Observe func(table *Table, symbol int)

	reading   bool
	exhausted bool
	width     uint32 // of the current interval
	offset    uint32 // writing: the interval's start; reading: the fraction, from that start
	unknown   uint32 // reading: the most that missing bytes could add to offset
	shifted   int    // bytes that have left the window
	size      int    // bytes to write, or bytes there are to read
	data      [Capacity + 2*windowBytes]byte
}

// StartWriting begins a frame of at most Capacity bytes.
func (c *Coder) StartWriting() {
	c.reading, c.exhausted, c.width, c.offset, c.shifted, c.size = false, false, 1<<32-1, 0, 0, Capacity
}

// StartReading begins to read data, of which it keeps a copy.
func (c *Coder) StartReading(data []byte) {
	c.StartWriting()
	c.reading, c.unknown, c.size = true, 0, copy(c.data[:Capacity], data)
	clear(c.data[c.size:])
	for i := range windowBytes {
		c.fetch(i)
	}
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
	unit := c.width >> precision
	if c.reading {
		symbol = 0
		for symbol < table.last && c.offset >= unit*uint32(table.below[symbol+1]) {
			symbol++
		}
	}
	start, end := unit*uint32(table.below[symbol]), unit*uint32(table.below[symbol+1])
	if symbol == table.last {
		end = c.width
	}
	if !c.narrow(start, end) {
		return 0
	}
	if c.Observe != nil {
		c.Observe(table, symbol)
	}
	return symbol
}

// Bit codes 0 or 1, taken to be equally likely.
func (c *Coder) Bit(bit int) int {
	half := c.width >> 1
	if c.reading {
		bit = 0
		if c.offset >= half {
			bit = 1
		}
	}
	start := half * uint32(bit)
	if !c.narrow(start, start+half+c.width&uint32(bit)) {
		return 0
	}
	return bit
}

// narrow takes a part of the interval, and reports whether that was possible.
func (c *Coder) narrow(start, end uint32) bool {
	if c.exhausted {
		return false
	}
	c.width = end - start
	if c.reading {
		c.offset -= start
		c.exhausted = c.unknown >= c.width-c.offset
		for ; c.width < minRange; c.width <<= 8 {
			c.fetch(c.shifted + windowBytes)
			c.shifted++
		}
		return !c.exhausted
	}
	c.advance(start)
	for ; c.width < minRange; c.width <<= 8 {
		c.emit()
	}
	c.exhausted = c.shifted > c.size
	return !c.exhausted
}

func (c *Coder) fetch(at int) {
	c.offset, c.unknown = c.offset<<8, c.unknown<<8
	if at < c.size {
		c.offset |= uint32(c.data[at])
	} else {
		c.unknown |= 0xFF
	}
}

// advance moves the start of the interval, carrying into the bytes written.
func (c *Coder) advance(by uint32) {
	var carry uint32
	c.offset, carry = bits.Add32(c.offset, by, 0)
	for i := c.shifted - 1; carry != 0; i-- {
		c.data[i]++
		if c.data[i] != 0 {
			break
		}
	}
}

func (c *Coder) emit() {
	c.data[c.shifted] = byte(c.offset >> 24)
	c.offset <<= 8
	c.shifted++
}

// Finish ends writing and returns as many bytes as the limit allows. They are
// valid until the next start.
func (c *Coder) Finish() []byte {
	c.advance(c.width / 2)
	for c.shifted < len(c.data) && c.offset != 0 {
		c.emit()
	}
	clear(c.data[c.shifted:])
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
func (c *Coder) BytesRead() int {
	window := c.window()
	return c.BytesTo(Mark{c.shifted, window - c.offset, c.width})
}

func (c *Coder) window() uint32 { return binary.BigEndian.Uint32(c.data[c.shifted:]) }

// MostBytes bounds what BytesTo will report, which depends on the symbols after m.
func (m Mark) MostBytes() int { return m.shifted + windowBytes }
