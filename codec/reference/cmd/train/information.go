package main

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/klms-voice/klms/codec/reference/abwe"
)

// The paper takes 12 samples of 10,000 frames of active speech.
const (
	samples      = 12
	sampleFrames = 10000
)

var quantities = []struct {
	name string
	of   func(abwe.Frame) []float64
	// stepBits is h − H by the paper's equation 2. For F and T its table gives
	// both. The mean of T has G.729.1's step of 3 dB, which is half a unit.
	stepBits  float64
	published string // I, h, H and I/H
}{
	{"F", func(f abwe.Frame) []float64 { return f.Frequency }, 23.1795 - 11.1670, "2.81 | 23.18 | 11.17 | 0.25"},
	{"T", func(f abwe.Frame) []float64 { return f.Time }, 30.1008 - 15.5619, "2.28 | 30.10 | 15.56 | 0.15"},
	{"mean of T", func(f abwe.Frame) []float64 { return []float64{stat.Mean(f.Time, nil)} }, -1, "1.57 | | 4.30 | 0.37"},
}

func printInformation(active []abwe.Frame) {
	size := min(sampleFrames, len(active)/samples)
	fmt.Printf("Bits per frame, with 95 %% intervals over %d samples of %d active frames\n\n", samples, size)
	fmt.Println("| Envelope | Source | I(x; ·) | h(·) | H(·) | I/H |\n|---|---|---|---|---|---|")
	for _, q := range quantities {
		var information, entropy []float64
		for sample := range samples {
			// Every twelfth frame: neighbours in time would be neighbours in space, and inflate I.
			var x, y [][]float64
			for i := range size {
				frame := active[i*(len(active)/samples)/size*samples+sample]
				x, y = append(x, frame.Features), append(y, q.of(frame))
			}
			information, entropy = append(information, abwe.MutualInformation(x, y)), append(entropy, abwe.Entropy(y))
		}
		quantized := stat.Mean(entropy, nil) - q.stepBits
		fmt.Printf("| %s | paper | %s |\n", q.name, q.published)
		fmt.Printf("| %s | ours | %s | %s | %.2f | %.2f |\n", q.name, interval(information), interval(entropy), quantized, stat.Mean(information, nil)/quantized)
	}
}

func interval(values []float64) string {
	mean, deviation := stat.MeanStdDev(values, nil)
	t := distuv.StudentsT{Sigma: 1, Nu: samples - 1}.Quantile(0.975)
	return fmt.Sprintf("%.2f ± %.2f", mean, t*deviation/math.Sqrt(samples))
}
