package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/klms-voice/klms/codec/internal/abwe"
	"github.com/klms-voice/klms/codec/internal/dsp"
)

const (
	batchSize   = 256
	weightDecay = 0.1
)

// A layer holds weights as abwe.Layer wants them, and one batch's passage through it.
type layer struct {
	inputs, outputs int
	weights         []float32
	mean, square    []float32 // Adam's running moments of the gradient
	output, slope   []float32 // a row for each example
}

// A network is a multilayer perceptron in training, by AdamW.
type network struct {
	input  []float32
	layers []layer
}

func newNetwork(widths []int, random *rand.Rand) *network {
	net := &network{input: make([]float32, batchSize*widths[0])}
	for i, outputs := range widths[1:] {
		size := (widths[i] + 1) * outputs
		l := layer{
			inputs: widths[i], outputs: outputs,
			weights: make([]float32, size), mean: make([]float32, size), square: make([]float32, size),
			output: make([]float32, batchSize*outputs), slope: make([]float32, batchSize*outputs),
		}
		for k := range l.weights {
			l.weights[k] = float32(random.NormFloat64() / math.Sqrt(float64(l.inputs)))
		}
		net.layers = append(net.layers, l)
	}
	return net
}

// forward runs example n of the batch. The caller sets slope to the derivative of the loss.
func (net *network) forward(n int, features []float32) (output, slope []float32) {
	copy(net.input[n*len(features):], features)
	output = features
	for i, l := range net.layers {
		input := output
		output, slope = l.output[n*l.outputs:][:l.outputs], l.slope[n*l.outputs:][:l.outputs]
		abwe.Layer(output, input, l.weights, i < len(net.layers)-1)
	}
	return output, slope
}

// learn propagates the batch's slopes backwards and takes one step.
func (net *network) learn(rate float32) {
	for i := range slices.Backward(net.layers) {
		l, input := &net.layers[i], net.input
		if i > 0 {
			input = net.layers[i-1].output
			l.propagate(&net.layers[i-1])
		}
		gradient := make([]float32, l.outputs)
		for row := range l.inputs + 1 {
			var column [batchSize]float32
			for n := range column {
				if column[n] = 1; row < l.inputs {
					column[n] = input[n*l.inputs+row]
				}
			}
			dsp.Combine(gradient, column[:], l.slope, l.outputs)
			for j, g := range gradient {
				k := row*l.outputs + j
				l.mean[k], l.square[k] = dsp.Flush(dsp.Mix(l.mean[k], g, 0.1)), dsp.Flush(dsp.Mix(l.square[k], g*g, 0.01))
				l.weights[k] -= rate * (l.mean[k]/(dsp.Sqrt(l.square[k])+1e-4) + weightDecay*l.weights[k])
			}
		}
	}
}

// propagate sets the slopes of the rectified layer below.
func (l *layer) propagate(below *layer) {
	transposed := make([]float32, l.inputs*l.outputs)
	for k := range transposed {
		transposed[k%l.outputs*l.inputs+k/l.outputs] = l.weights[k]
	}
	for n := range batchSize {
		dsp.Combine(below.slope[n*l.inputs:][:l.inputs], l.slope[n*l.outputs:][:l.outputs], transposed, l.inputs)
	}
	for k, output := range below.output {
		if output == 0 {
			below.slope[k] = 0
		}
	}
}
