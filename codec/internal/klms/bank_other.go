//go:build !amd64 || purego

package klms

import "github.com/klms-voice/klms/codec/internal/dsp"

func stepLanesAVX2(*[Features + Order + 2]dsp.Vector, *dsp.Indexes, *dsp.Vector, *Settings) {
	panic("unreachable: dsp.AVX2 is false")
}
