package entropy

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// A reader of any prefix gets a prefix of the values, and exactly as many as BytesTo promises.
func TestEveryPrefixYieldsTheValuesThatItSettles(t *testing.T) {
	table := &NewFamily(1, 4, [][]uint16{{30000, 1500, 1267, 1}})[0]
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		values := make([]int, 120)
		var writer Coder
		writer.StartWriting()
		var marks []Mark
		for i := range values {
			if random.IntN(4) == 0 {
				values[i] = (random.IntN(2*MaxSigned+1) - MaxSigned) >> random.IntN(14)
			}
			writer.Signed(table, values[i])
			marks = append(marks, writer.Mark())
		}
		data := slices.Clone(writer.Finish())
		for size := range writer.BytesTo(marks[len(marks)-1]) + 1 {
			var reader Coder
			reader.StartReading(data[:size])
			for i, want := range values {
				got, needed := reader.Signed(table, 0), writer.BytesTo(marks[i])
				if reader.Exhausted() != (size < needed) {
					t.Fatalf("value %d needs %d bytes; with %d, exhausted is %v", i, needed, size, reader.Exhausted())
				}
				if !reader.Exhausted() && (got != want || reader.BytesRead() != needed) {
					t.Fatalf("value %d is %d after %d bytes, want %d after %d", i, got, reader.BytesRead(), want, needed)
				}
			}
		}
	}
}
