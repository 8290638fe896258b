package abwe

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/highband"
)

const (
	// Hidden is the width of both hidden layers.
	Hidden = 64
	// Outputs is a cautious and then a median estimate of each intensity, padded to whole vectors.
	Outputs = (2*highband.Size + dsp.Lanes - 1) / dsp.Lanes * dsp.Lanes
)

// Widths lists the network's layers, from its input to its output.
var Widths = [...]int{Inputs, Hidden, Hidden, Outputs}

// Layer computes one layer. Its weights have a row for each input and then a
// row of biases. All layers but the last are rectified.
func Layer(dst, input, weights []float32, rectify bool) {
	dsp.Combine(dst, input, weights, len(dst))
	for i, bias := range weights[len(input)*len(dst):][:len(dst)] {
		dst[i] += bias
	}
	if rectify {
		dsp.Rectify(dst)
	}
}
