//go:build corpus

package main

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/klms-voice/klms/bench/score"
	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/dsp"
	"github.com/klms-voice/klms/internal/klmsfile"
)

const framesPerSecond = codec.SampleRate / codec.FrameSamples

func estimated(frame int) bool { return frame/framesPerSecond%2 == 1 }

// decodeSwitching gives clip i so many layers in even seconds, and its core in odd ones.
func decodeSwitching(i, layers int) []int16 {
	stream := encoded.streams[i]
	frames := must(stream.Truncate(layers).Frames())
	for n, frame := range frames {
		if estimated(n) {
			frames[n] = codec.Truncate(frame, codec.CoreLayers)
		}
	}
	return decodeSteady(klmsfile.FromFrames(frames, stream.Samples), layers)
}

func decodeSteady(stream klmsfile.Stream, layers int) []int16 {
	return must(stream.Truncate(layers).DecodePCM(true))
}

func TestTheDecoderLearnsTheTalker(t *testing.T) {
	var learned, fixed []float64
	for i, clip := range dev {
		switching := score.FrameLSD(clip.PCM, decodeSwitching(i, codec.SideLayers))
		coreOnly := score.FrameLSD(clip.PCM, decodeSteady(encoded.streams[i], codec.CoreLayers))
		for _, frame := range score.ActiveFrames(clip.PCM) {
			// The frame before a switch overlaps the next, by the codec's delay.
			if estimated(frame) && estimated(frame+1) {
				learned, fixed = append(learned, switching[frame]), append(fixed, coreOnly[frame])
			}
		}
	}
	t.Logf("LSD of the same frames with the core alone: %.3f", stat.Mean(fixed, nil))
	atMost(t, "LSD of estimated frames", stat.Mean(learned, nil), stat.Mean(fixed, nil)-0.1)
}

// levelStep is how much the output's level moves against the original's, in dB, across a place.
func levelStep(original, output []float64, at, span int) float64 {
	level := func(from int) float64 {
		return dsp.Decibels((dsp.Energy(output[from:][:span]) + 1) / (dsp.Energy(original[from:][:span]) + 1))
	}
	return level(at) - level(at-span)
}

func peakNear(x []float64, at, span int) float64 { return floats.Norm(x[at-span:at+span], math.Inf(1)) }

func TestSwitchesAreSmooth(t *testing.T) {
	const (
		span  = 2 * codec.FrameSamples
		quiet = 30.0 // a peak of -60 dBFS
	)
	for _, layers := range []int{codec.SideLayers, codec.MaxLayers} {
		var steps, highFalls, highRises []float64
		var click float64
		for i, clip := range dev {
			original, output := dsp.Floats(clip.PCM), dsp.Floats(decodeSwitching(i, layers))
			// A click is wide in frequency, and speech hides it least in the high band.
			high, originalHigh := dsp.HighBand(output), dsp.HighBand(original)
			coreHigh := dsp.HighBand(dsp.Floats(decodeSteady(encoded.streams[i], codec.CoreLayers)))
			steadyHigh := dsp.HighBand(dsp.Floats(decodeSteady(encoded.streams[i], layers)))
			active := score.ActiveFrames(clip.PCM)
			for frame := framesPerSecond; frame*codec.FrameSamples+span < len(original); frame += framesPerSecond {
				at := frame*codec.FrameSamples - codec.Delay
				expected := max(peakNear(originalHigh, at/2, span/4), peakNear(coreHigh, at/2, span/4), peakNear(steadyHigh, at/2, span/4), quiet)
				click = max(click, 2*dsp.Decibels(peakNear(high, at/2, span/8)/expected))
				if !slices.Contains(active, frame-1) || !slices.Contains(active, frame) {
					continue
				}
				steps = append(steps, math.Abs(levelStep(original, output, at, span)))
				if step := levelStep(originalHigh, high, at/2, span/2); estimated(frame) {
					highFalls = append(highFalls, step)
				} else {
					highRises = append(highRises, step)
				}
			}
		}
		name := fmt.Sprint("between the core and ", layers, " layers, ")
		atMost(t, name+"worst peak over the steady ones in dB", click, 6)
		atMost(t, name+"mean step in level", stat.Mean(steps, nil), 1)
		atMost(t, name+"mean step of the high band as it goes", math.Abs(stat.Mean(highFalls, nil)), 3)
		atMost(t, name+"mean step of the high band as it comes", math.Abs(stat.Mean(highRises, nil)), 3)
	}
}
