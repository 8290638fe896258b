//go:build !amd64 || purego

package dsp

// AVX2 says whether the vector kernels run in place of their pure-Go twins.
const AVX2 = false

// None of these is ever called.
func combineEightsAVX2(_, _, _ []float32, _ int) {}
func multiplyAVX2(_, _, _ []float32)             {}
func exp2sAVX2([]float32)                        {}
func log2sAVX2([]float32)                        {}
func rectifyAVX2([]float32)                      {}
