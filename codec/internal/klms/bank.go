package klms

import "github.com/klms-voice/klms/codec/internal/dsp"

// A Bank is eight Filters, which follow rival guesses at one signal.
type Bank struct {
	// The vector kernel keeps each field of a Filter in one vector.
	lanes [Features + Order + 2]dsp.Vector
	// Its twin keeps whole Filters, in two generations, and only its
	// predictions in lanes.
	filters [2][dsp.Lanes]Filter
	current int
}

// Predictions is each filter's estimate of the next sample.
func (b *Bank) Predictions() *dsp.Vector { return &b.lanes[len(b.lanes)-1] }

// Fill makes every filter a copy of f.
func (b *Bank) Fill(f *Filter) {
	at := 0
	for _, field := range [...][]float32{f.weights[:], f.past[:], {f.power, f.prediction}} {
		for _, x := range field {
			b.lanes[at] = dsp.Broadcast(x)
			at++
		}
	}
	for i := range dsp.Lanes {
		b.filters[b.current][i] = *f
	}
}

// Step replaces each filter by a copy of its parent, and steps it with its miss.
func (b *Bank) Step(parents *dsp.Indexes, misses *dsp.Vector, s *Settings) {
	if dsp.AVX2 {
		stepLanesAVX2(&b.lanes, parents, misses, s)
	} else {
		b.stepFilters(parents, misses, s)
	}
}

func (b *Bank) stepFilters(parents *dsp.Indexes, misses *dsp.Vector, s *Settings) {
	old := &b.filters[b.current]
	b.current ^= 1
	for i, parent := range parents {
		f := &b.filters[b.current][i]
		*f = old[parent]
		f.Step(misses[i], s)
		b.Predictions()[i] = f.prediction
	}
}
