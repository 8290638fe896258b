//go:build !amd64 || purego

package lowband

import "github.com/klms-voice/klms/codec/internal/dsp"

func extendAVX2(*paths, *choice, *dsp.Vector, *prices, float32, float32) {
	panic("unreachable: dsp.AVX2 is false")
}
