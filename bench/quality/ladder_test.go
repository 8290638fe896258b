//go:build corpus

package main

import (
	"fmt"
	"math"
	"os"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/klms-voice/klms/bench/score"
	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/dsp"
	"github.com/klms-voice/klms/internal/klmsfile"
)

var (
	scorer  *score.Scorer
	dev     []score.Clip
	encoded encoding
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestMain(m *testing.M) {
	dev, scorer = must(score.Corpus("dev")), must(score.NewScorer())
	encoded = must(encode(dev, false))
	status := m.Run()
	scorer.Close()
	os.Exit(status)
}

func atLeast(t *testing.T, what string, got, floor float64) {
	t.Helper()
	report(t, got >= floor, fmt.Sprintf("%s: %.3f, at least %.3f", what, got, floor))
}

func atMost(t *testing.T, what string, got, ceiling float64) {
	t.Helper()
	report(t, got <= ceiling, fmt.Sprintf("%s: %.3f, at most %.3f", what, got, ceiling))
}

func report(t *testing.T, met bool, line string) {
	t.Helper()
	if met {
		t.Log(line)
	} else {
		t.Error("MISSED", line)
	}
}

func onDev(s system) result { return must(measure(scorer, dev, s)) }

type target struct{ kbps, pesq float64 }

// publishedTargets are the first paper's Table 2.
var publishedTargets = []target{{25, 3.54}, {33, 3.97}, {41, 4.22}, {49, 4.35}}

func reach(t *testing.T, e encoding, targets []target) []result {
	t.Helper()
	var results []result
	for _, want := range targets {
		r := onDev(e.at(want.kbps))
		atLeast(t, r.setting+", PESQ", r.PESQ, want.pesq)
		if want.kbps != coreKbps {
			atMost(t, r.setting+", kbit/s", r.kbps, want.kbps)
		}
		results = append(results, r)
	}
	return results
}

func TestPublishedRates(t *testing.T) { reach(t, encoded, publishedTargets) }

func TestBackwardMode(t *testing.T) { reach(t, must(encode(dev, true)), publishedTargets) }

func TestLadder(t *testing.T) {
	results := reach(t, encoded, []target{{coreKbps, 3.35}, {16, 3.90}, {24, 4.25}, {32, 4.40}, {48, 4.50}})
	core, at32 := results[0], results[3]
	atMost(t, "core, kbit/s", core.kbps, 14)
	atLeast(t, "SNR at 32 kbit/s over the core's", at32.LowBandSNR-core.LowBandSNR, 6)
	for i, r := range results {
		if i > 0 {
			atMost(t, r.setting+", LSD", r.LSD, 4.5)
		}
		var worst float64
		for _, clip := range r.clips {
			worst = max(worst, math.Abs(clip.Level))
		}
		atMost(t, r.setting+", worst level difference", worst, 0.5)
	}
}

func TestEveryLayerHelps(t *testing.T) {
	// Near its ceiling PESQ no longer tells neighbouring layers apart.
	const pesqSlack = 0.005
	var below result
	for layers := codec.CoreLayers; layers <= codec.MaxLayers; layers++ {
		r := onDev(encoded.system(fmt.Sprint(layers, " layers"), true, func(s klmsfile.Stream) (klmsfile.Stream, error) {
			return s.Truncate(layers), nil
		}))
		t.Logf("%s: %.1f kbit/s, %v", r.setting, r.kbps, r.Scores)
		if layers >= codec.SideLayers && r.LSD > 4.5 {
			t.Errorf("MISSED %s: LSD over 4.5 dB", r.setting)
		}
		if below.clips != nil && (r.LowBandSNR < below.LowBandSNR || r.PESQ < below.PESQ-pesqSlack) {
			t.Errorf("MISSED %s: worse than one fewer", r.setting)
		}
		for i, clip := range below.clips {
			if fall := clip.LowBandSNR - r.clips[i].LowBandSNR; fall > 0 {
				t.Errorf("MISSED %s: the SNR of %s falls by %.2f dB", r.setting, dev[i].Name, fall)
			}
		}
		below = r
	}
}

func TestABWE(t *testing.T) {
	with, without := onDev(encoded.at(coreKbps)), onDev(encoded.withoutABWE())
	atLeast(t, "PESQ gained", with.PESQ-without.PESQ, 0.10)
	atMost(t, "LSD", with.LSD, 9.5)
}

func rms(x []float64) float64 { return math.Sqrt(dsp.Energy(x) / float64(len(x))) }

// altered returns dev with each clip changed in place, then clipped to 16 bits.
func altered(change func(i int, x []float64)) []score.Clip {
	return must(score.Map(dev, func(i int, clip score.Clip) (score.Clip, error) {
		x := dsp.Floats(clip.PCM)
		change(i, x)
		return score.Clip{Name: clip.Name, PCM: dsp.PCM(x)}, nil
	}))
}

func TestQuietAndLoudSpeech(t *testing.T) {
	rates := []float64{coreKbps, 16, 24, 32, 48}
	scoresAt := func(dBFS float64) []result {
		clips := altered(func(_ int, x []float64) { floats.Scale(32768*math.Pow(10, dBFS/20)/rms(x), x) })
		e := must(encode(clips, false))
		var results []result
		for _, kbps := range rates {
			results = append(results, must(measure(scorer, clips, e.at(kbps))))
		}
		return results
	}
	nominal := scoresAt(-26)
	for _, dBFS := range []float64{-45, -10} {
		for i, r := range scoresAt(dBFS) {
			atLeast(t, fmt.Sprintf("%v dBFS, %s, PESQ", dBFS, r.setting), r.PESQ, nominal[i].PESQ-0.2)
		}
	}
}

func TestNoisySpeech(t *testing.T) {
	const snr = 15.0
	noises := must(score.Corpus("noise"))
	noisy := altered(func(i int, x []float64) {
		source, noise := noises[i%len(noises)].PCM, make([]float64, len(x))
		for n := range noise {
			noise[n] = float64(source[n%len(source)])
		}
		floats.AddScaled(x, rms(x)/rms(noise)*math.Pow(10, -snr/20), noise)
	})
	gap := func(clips []score.Clip) float64 {
		theirs, ours := must(measure(scorer, clips, opus(24))), must(measure(scorer, clips, must(encode(clips, false)).at(24)))
		t.Logf("%s: %.3f at %.1f kbit/s; klms: %.3f at %.1f", theirs.codec, theirs.PESQ, theirs.kbps, ours.PESQ, ours.kbps)
		return theirs.PESQ - ours.PESQ
	}
	atMost(t, "gap to Opus in noise", gap(noisy), gap(dev)+0.1)
}
