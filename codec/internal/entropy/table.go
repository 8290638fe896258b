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
	// stretchBits makes stretches so short that few hold more than one symbol.
	stretchBits = precision - 7
)

// A Table gives the probabilities of an alphabet in one context.
type Table struct {
	last  int
	below [MaxSymbols + 1]uint16      // the frequencies of the symbols before each, summed
	first [Total >> stretchBits]uint8 // the symbol at the start of each stretch of the total
	cost  [MaxSymbols]float32
}

// find returns the symbol that covers a point of the total.
func (t *Table) find(point uint32) int {
	point = min(point, Total-1)
	symbol := int(t.first[point>>stretchBits])
	for point >= uint32(t.below[symbol+1]) {
		symbol++
	}
	return symbol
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
		t.below[symbols] = Total
		for stretch := range t.first {
			t.first[stretch] = t.first[max(stretch-1, 0)]
			t.first[stretch] = uint8(t.find(uint32(stretch) << stretchBits))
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

// Signed codes an integer by its number in zigzag order.
func (c *Coder) Signed(table *Table, value int) int {
	n := c.Unsigned(table, zigzag(value))
	return n>>1 ^ -(n & 1)
}

// Unsigned codes a number as a symbol. The last symbol of the table stands for
// all the rest, and an Elias gamma code follows it.
func (c *Coder) Unsigned(table *Table, n int) int {
	symbol := c.Symbol(table, min(n, table.last))
	if symbol == table.last {
		symbol += c.gamma(n-table.last+1) - 1
	}
	return symbol
}

// gamma codes a positive n: its length in unary, then its bits after the first.
func (c *Coder) gamma(n int) int {
	length := 0
	for length < maxEscapeBits && c.Uniform(1, min(n>>(length+1), 1)) == 1 {
		length++
	}
	return 1<<length | c.Uniform(length, n&(1<<length-1))
}
