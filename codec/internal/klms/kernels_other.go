//go:build !amd64 || purego

package klms

import "github.com/klms-voice/klms/codec/internal/dsp"

// Neither is ever called, as dsp.AVX2 is false.
func runAVX2(*Filter, []float32, *Settings)                            {}
func stepLanesAVX2(*filterLanes, *dsp.Indexes, *dsp.Vector, *Settings) {}
