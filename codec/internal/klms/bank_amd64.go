//go:build !purego

package klms

import "github.com/klms-voice/klms/codec/internal/dsp"

//go:noescape
func stepLanesAVX2(lanes *[Features + Order + 2]dsp.Vector, parents *dsp.Indexes, misses *dsp.Vector, settings *Settings)
