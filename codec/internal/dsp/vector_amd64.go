//go:build !purego

package dsp

import "golang.org/x/sys/cpu"

// AVX2 says whether the vector kernels run in place of their pure-Go twins.
var AVX2 = cpu.X86.HasAVX2

//go:noescape
func combineEightsAVX2(dst, weights, rows []float32, stride int)

//go:noescape
func multiplyAVX2(dst, a, b []float32)

//go:noescape
func exp2sAVX2(x []float32)

//go:noescape
func log2sAVX2(x []float32)

//go:noescape
func rectifyAVX2(x []float32)
