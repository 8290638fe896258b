package klms

import "github.com/klms-voice/klms/codec/internal/dsp"

// filterLanes is a Filter with a vector in place of each number.
type filterLanes struct {
	weights           [len(Filter{}.weights)]dsp.Vector
	past              [len(Filter{}.past)]dsp.Vector
	power, prediction dsp.Vector
}

// A Bank is eight Filters, which follow rival guesses at one signal.
type Bank struct {
	lanes filterLanes
	// The vector kernel's twin keeps whole Filters, in two generations, and only
	// its predictions in lanes.
	filters [2][dsp.Lanes]Filter
	current int
}

// Predictions is each filter's estimate of the next sample.
func (b *Bank) Predictions() *dsp.Vector { return &b.lanes.prediction }

// Start makes the first filter a copy of f. The others are stale until they descend from it.
func (b *Bank) Start(f *Filter) {
	b.lanes.power, b.lanes.prediction = dsp.Broadcast(f.power), dsp.Broadcast(f.prediction)
	b.filters[b.current][0] = *f
	for i, w := range &f.weights {
		b.lanes.weights[i][0] = w
	}
	for i, x := range &f.past {
		b.lanes.past[i][0] = x
	}
}

// Take sets f to one of the filters.
func (b *Bank) Take(f *Filter, lane int) {
	if !dsp.AVX2 {
		*f = b.filters[b.current][lane]
		return
	}
	for i := range f.weights {
		f.weights[i] = b.lanes.weights[i][lane]
	}
	for i := range f.past {
		f.past[i] = b.lanes.past[i][lane]
	}
	f.power, f.prediction = b.lanes.power[lane], b.lanes.prediction[lane]
}

// Step replaces each filter by its parent, after a sample which that one missed by so much.
func (b *Bank) Step(parents *dsp.Indexes, misses *dsp.Vector, s *Settings) {
	if dsp.AVX2 {
		stepLanesAVX2(&b.lanes, parents, misses, s)
		return
	}
	old := &b.filters[b.current]
	b.current ^= 1
	var o outlook
	for i, parent := range parents {
		if i == 0 || parent != parents[i-1] {
			o.set(&old[parent], s)
		}
		f := &b.filters[b.current][i]
		f.follow(&old[parent], &o, misses[i], s)
		b.lanes.prediction[i] = f.prediction
	}
}
