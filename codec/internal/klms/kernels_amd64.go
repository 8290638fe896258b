//go:build !purego

package klms

import "github.com/klms-voice/klms/codec/internal/dsp"

//go:noescape
func runAVX2(f *Filter, samples []float32, settings *Settings)

//go:noescape
func stepLanesAVX2(lanes *filterLanes, parents *dsp.Indexes, misses *dsp.Vector, settings *Settings)
