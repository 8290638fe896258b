//go:build corpus

package main

import (
	"fmt"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/klms-voice/klms/bench/score"
	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/dsp"
)

const (
	recoveryFrames = 10 // 200 ms
	recoveredSNR   = 20
	trialSpacing   = 23 // frames
)

// play returns the output of each frame. A nil frame is lost.
func play(frames [][]byte) [][]int16 {
	decoder := codec.NewDecoder()
	output := make([][]int16, len(frames))
	for i, frame := range frames {
		output[i] = make([]int16, codec.FrameSamples)
		if frame == nil {
			must(0, decoder.Conceal(output[i]))
		} else {
			must(0, decoder.Decode(output[i], frame))
		}
	}
	return output
}

func TestADecoderRecoversWithin200ms(t *testing.T) {
	// Each returns what a decoder gets in place of the frames before the good ones.
	disturbances := []struct {
		name    string
		instead func(before [][]byte) [][]byte
	}{
		{"a lost frame", func(before [][]byte) [][]byte { return slices.Concat(before[:len(before)-1], make([][]byte, 1)) }},
		{"5 lost frames", func(before [][]byte) [][]byte { return slices.Concat(before[:len(before)-5], make([][]byte, 5)) }},
		{"a late join", func([][]byte) [][]byte { return nil }},
	}
	for _, layers := range []int{codec.CoreLayers, codec.SideLayers, codec.MaxLayers} {
		for _, disturbance := range disturbances {
			type trials struct{ all, inSpeech []float64 } // 1 where the decoder recovered
			var total trials
			for _, clip := range must(score.Map(dev, func(i int, clip score.Clip) (trials, error) {
				frames, err := encoded.streams[i].Truncate(layers).Frames()
				undisturbed, active := play(frames), score.ActiveFrames(clip.PCM)
				var found trials
				for good := trialSpacing; good+recoveryFrames < len(frames); good += trialSpacing {
					next := good + recoveryFrames
					output := play(slices.Concat(disturbance.instead(frames[:good]), frames[good:next+1]))
					recovered := 1.0
					if dsp.SNR(dsp.Floats(undisturbed[next]), dsp.Floats(output[len(output)-1])) < recoveredSNR {
						recovered = 0
					}
					found.all = append(found.all, recovered)
					if slices.Contains(active, next) {
						found.inSpeech = append(found.inSpeech, recovered)
					}
				}
				return found, err
			})) {
				total.all, total.inSpeech = append(total.all, clip.all...), append(total.inSpeech, clip.inSpeech...)
			}
			name := fmt.Sprintf("%d layers, %s, share recovered", layers, disturbance.name)
			atLeast(t, name, stat.Mean(total.all, nil), 0.9)
			atLeast(t, name+" in speech", stat.Mean(total.inSpeech, nil), 0.9)
		}
	}
}
