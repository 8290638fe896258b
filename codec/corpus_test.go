//go:build corpus

package codec_test

import (
	"math"
	"slices"
	"testing"

	"github.com/klms-voice/klms/bench/score"
	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/codec/internal/klms"
	"github.com/klms-voice/klms/codec/internal/lowband"
	"github.com/klms-voice/klms/internal/klmsfile"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// TestAblation prints what KLMS contributes in each mode, at equal rates.
func TestAblation(t *testing.T) {
	dev, scorer := must(score.Corpus("dev")), must(score.NewScorer())
	defer scorer.Close()
	for name, options := range modes {
		settings := lowband.Adaptation(options.Backward)
		usual := *settings
		linear, off := usual, usual
		linear.Quadratic, off.Step = 0, 0
		var results []score.Scores
		for i, variant := range []klms.Settings{off, linear, usual} {
			*settings = variant
			rates := make([]float64, len(dev))
			results = append(results, score.Mean(must(scorer.Clips(dev, func(i int, clip score.Clip) ([]int16, error) {
				stream := must(klmsfile.EncodePCM(clip.PCM, options)).Truncate(codec.SideLayers)
				rates[i] = must(stream.Kbps())
				return stream.DecodePCM(true)
			}))))
			var kbps float64
			for _, rate := range rates {
				kbps += rate / float64(len(dev))
			}
			t.Logf("%s mode, %s: %.2f kbit/s, %v", name, []string{"neither", "NLMS", "KLMS"}[i], kbps, results[i])
		}
		if results[2].LowBandSNR <= results[0].LowBandSNR {
			t.Errorf("%s mode: KLMS predicts nothing", name)
		}
	}
}

// An hour of hard signals, noise and speech goes through one encoder and one
// decoder, which must then code speech as well as new ones do.
func TestAnHourOfMixedInputLeavesNoTrace(t *testing.T) {
	const hour = 3600 * codec.SampleRate
	dev, noises, signals := must(score.Corpus("dev")), must(score.Corpus("noise")), hardSignals(100)
	whole := func(pcm []int16) []int16 { return pcm[:len(pcm)-len(pcm)%codec.FrameSamples] }
	settle, probe := whole(score.Join(dev[:4], 0)), whole(score.Join(dev[4:8], 0))
	ending := slices.Concat(settle, probe)
	want := snr(probe, decode(t, encode(t, ending, codec.EncoderOptions{}))[len(settle)+codec.Delay:])

	encoder, decoder, output := codec.NewEncoder(codec.EncoderOptions{}), codec.NewDecoder(), make([]int16, len(ending))
	var frame []byte
	for played, turn := 0, 0; played < hour; turn++ {
		encoder.SetOptions(codec.EncoderOptions{Backward: turn%7 == 3, DTX: turn%3 == 1, Narrowband: turn%11 == 5})
		pcm := slices.Concat(signals[turn%len(signals)].pcm, whole(dev[turn%len(dev)].PCM), noises[turn%len(noises)].PCM[:50*codec.FrameSamples])
		for i := range len(pcm) / codec.FrameSamples {
			if frame = must(encoder.Encode(frame[:0], frameOf(pcm, i))); i%37 == 0 {
				frame = frame[:0]
			}
			must(0, decoder.Decode(frameOf(output, 0), codec.Truncate(frame, 1+i/9%codec.MaxLayers)))
		}
		played += len(pcm)
	}
	encoder.SetOptions(codec.EncoderOptions{})
	for i := range len(ending) / codec.FrameSamples {
		must(0, decoder.Decode(frameOf(output, i), must(encoder.Encode(nil, frameOf(ending, i)))))
	}
	if got := snr(probe, output[len(settle)+codec.Delay:]); math.Abs(got-want) > 1 {
		t.Errorf("SNR is %.1f dB, against %.1f from a fresh start", got, want)
	}
}
