package entropy

import (
	"math/bits"

	"github.com/klms-voice/klms/codec/internal/dsp"
)

const (
	precision = 15
	// Total is what the frequencies of a Table add up to.
	Total = 1 << precision
	// MaxSymbols is the size of the largest alphabet.
	MaxSymbols = 64

	// maxEscapeBits bounds the numbers that damaged input can yield.
	maxEscapeBits = 12
)

// A Table gives the probabilities of an alphabet in one context.
type Table struct {
	last  int
	below [MaxSymbols + 1]uint16 // the frequencies of the symbols before each, summed
	cost  [MaxSymbols]float32
}

// A Family is the tables of one element of the syntax, one for each context.
type Family []Table

// NewFamily makes tables from rows of frequencies. A row that is missing, as
// before the first training, is uniform.
func NewFamily(contexts, symbols int, frequencies [][]uint16) Family {
	family := make(Family, contexts)
	for i := range family {
		t := &family[i]
		t.last = symbols - 1
		for s := range symbols {
			frequency := uint16(Total / symbols)
			if len(frequencies) == contexts && len(frequencies[i]) == symbols {
				frequency = frequencies[i][s]
			}
			t.below[s+1] = t.below[s] + frequency
			t.cost[s] = precision - dsp.Log2(float32(frequency))
		}
	}
	return family
}

// Symbols is the size of the alphabet.
func (t *Table) Symbols() int { return t.last + 1 }

// Cost is the length of a symbol in bits.
func (t *Table) Cost(symbol int) float32 { return t.cost[symbol&(MaxSymbols-1)] }

// SignedCost is the length of what Signed writes, in bits.
func (t *Table) SignedCost(value int) float32 {
	symbol := zigzag(value)
	if symbol < t.last {
		return t.Cost(symbol)
	}
	return t.Cost(t.last) + float32(2*bits.Len(uint(symbol-t.last+1))-1)
}

// zigzag numbers the integers in the order 0, -1, 1, -2, 2.
func zigzag(value int) int { return value<<1 ^ value>>(bits.UintSize-1) }

// MaxSigned is the largest magnitude that Signed can write with any table.
const MaxSigned = 1<<maxEscapeBits - 1

// Signed codes an integer as a symbol in zigzag order. The last symbol of the
// table stands for all the rest, and an Elias gamma code follows it.
func (c *Coder) Signed(table *Table, value int) int {
	symbol := c.Symbol(table, min(zigzag(value), table.last))
	if symbol == table.last {
		symbol += c.gamma(zigzag(value)-table.last+1) - 1
	}
	return symbol>>1 ^ -(symbol & 1)
}

// gamma codes a positive n: its length in unary, then its bits after the first.
func (c *Coder) gamma(n int) int {
	length := 0
	for length < maxEscapeBits && c.Flag(n>>length > 1) {
		length++
	}
	coded := 1
	for i := length - 1; i >= 0; i-- {
		coded = coded<<1 | c.Bit(n>>i&1)
	}
	return coded
}

// Flag codes a truth value in one bit.
func (c *Coder) Flag(set bool) bool {
	if set {
		return c.Bit(1) == 1
	}
	return c.Bit(0) == 1
}
