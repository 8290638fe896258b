package main

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/codec/internal/entropy"
	"github.com/klms-voice/klms/codec/internal/frame"
	"github.com/klms-voice/klms/codec/internal/highband"
	"github.com/klms-voice/klms/codec/internal/lowband"
	"github.com/klms-voice/klms/codec/internal/mixture"
	"github.com/klms-voice/klms/codec/internal/refine"
)

// families names every table. Those of signed values are made symmetric.
var families = []struct {
	name   string
	tables entropy.Family
	signed bool
}{
	{"Kind", lowband.KindTables, false},
	{"Step", lowband.StepTables, false},
	{"Level", lowband.LevelTables, false},
	{"SpectrumChoice", lowband.SpectrumQuantizer.Choice, false},
	{"Volume", lowband.VolumeTables, false},
	{"Lag", lowband.LagTables, false},
	{"LagChange", lowband.LagChangeTables, true},
	{"Tap", lowband.TapTables, false},
	{"Pulse", lowband.PulseTables, true},
	{"Resolution", highband.ResolutionTables, false},
	{"Coherence", highband.CoherenceTables, false},
	{"IntensityChoice", highband.Quantizer.Choice, false},
	{"Coordinate", mixture.CoordinateTables, true},
	{"FirstVisit", refine.FirstTables, false},
	{"Large", refine.LargeTables, false},
	{"Half", refine.HalfTables, false},
}

// trainEntropy counts the symbols that the encoder writes. The encoder's
// choices follow the tables in turn, so this stage is run more than once.
func trainEntropy(speech []recording, out *source) {
	counts := map[*entropy.Table]*[entropy.MaxSymbols]float64{}
	for _, family := range families {
		for i := range family.tables {
			counts[&family.tables[i]] = new([entropy.MaxSymbols]float64)
		}
	}
	var f frame.Frame
	f.Coder.Observe = func(table *entropy.Table, symbol int) { counts[table][symbol]++ }
	var frames float64
	for i, r := range speech {
		// Levels from -18 to +6 dB, so that no talker's level is cheaper than another's.
		for _, data := range r.amplified(math.Exp2(float64(i%9)/2 - 3)).encode(codec.EncoderOptions{Backward: i%16 == 0}) {
			f.ReadCore(data)
			f.Describe()
			f.CodeSide()
			f.MakePlan()
			f.Refinement.Code(&f.Coder, &f.Plan)
			frames++
		}
	}
	for _, family := range families {
		var table [][]int
		var bits float64
		for i := range family.tables {
			t := &family.tables[i]
			row := counts[t][:t.Symbols()]
			for symbol, count := range row {
				bits += count * float64(t.Cost(symbol))
			}
			table = append(table, frequencies(row, family.signed))
		}
		fmt.Printf("%s %.1f, ", family.name, bits/frames)
		out.declare(family.name, "has the frequencies of one syntax element, a row for each context.", "[][]uint16"+rows(table, 5))
	}
	fmt.Println("bits a frame")
}

func (r recording) amplified(gain float64) recording {
	gain = min(gain, math.MaxInt16/float64(max(int(slices.Max(r)), -int(slices.Min(r)), 1)))
	louder := make(recording, len(r))
	for i, x := range r {
		louder[i] = int16(math.Round(gain * float64(x)))
	}
	return louder
}

// frequencies scales counts to entropy.Total. A few imagined symbols keep rare
// contexts sensible, and every symbol stays possible.
func frequencies(counts []float64, signed bool) []int {
	for s := range counts {
		if signed {
			counts[s] += 4 / math.Pow(float64((s+1)/2+1), 2)
		} else {
			counts[s] += 0.5
		}
	}
	for s := 1; signed && s+1 < len(counts); s += 2 {
		mean := (counts[s] + counts[s+1]) / 2
		counts[s], counts[s+1] = mean, mean
	}
	scale := float64(entropy.Total-len(counts)) / floats.Sum(counts)
	result, left := make([]int, len(counts)), entropy.Total
	for s, count := range counts {
		result[s] = 1 + int(count*scale)
		left -= result[s]
	}
	result[0] += left
	return result
}
