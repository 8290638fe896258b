//go:build !amd64 || purego

package dsp

// AVX2 says whether the vector kernels run in place of their pure-Go twins.
const AVX2 = false

func combineEightsAVX2([]float32, []float32, []float32, int) { panic("unreachable: AVX2 is false") }
