package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/lowband"
	"github.com/klms-voice/klms/codec/internal/qmf"
)

const (
	pitchFilters = lowband.PitchFilters
	// maxPitchGain keeps every filter's gain below 1 at every frequency, so that
	// the damage of a lost frame always dies away.
	maxPitchGain = 0.95
)

// trainPitch fits the codebook of pitch filters by Lloyd's algorithm, to save
// the most bits, its own included.
func trainPitch(speech []recording, out *source) {
	problems := collectPitchProblems(speech)
	filters, bits := make([][]float32, pitchFilters), make([]float64, pitchFilters)
	filters[0] = make([]float32, lowband.PitchTaps)
	for row := 1; row < pitchFilters; row++ {
		filters[row] = solveTaps(widen(problems[row*len(problems)/pitchFilters][:]))
	}
	for range 40 {
		sums, counts := make([][len(lowband.TapProblem{})]float64, pitchFilters), make([]float64, pitchFilters)
		terms := make([]lowband.TapProblem, pitchFilters)
		for row := range terms {
			terms[row] = lowband.TapTerms(filters[row])
		}
		var total float64
		for _, problem := range problems {
			best, least, leastLeft := 0, math.Inf(1), 1.0
			for row := range terms {
				left := max(1+dsp.Dot(terms[row][:], problem[:]), 1e-3)
				if cost := bits[row] + float64(lowband.BitsPerOctave*dsp.Log2(left)); cost < least {
					best, least, leastLeft = row, cost, float64(left)
				}
			}
			// The slope of the logarithm weighs each problem.
			floats.AddScaled(sums[best][:], 1/leastLeft, widen(problem[:]))
			counts[best]++
			total += least
		}
		for row, count := range counts {
			bits[row] = 0.7 * math.Log2(float64(len(problems))/(count+1))
			if row > 0 && count > 0 {
				filters[row] = solveTaps(sums[row][:])
			}
		}
		fmt.Printf("%.2f ", -total/float64(len(problems)))
	}
	fmt.Println("bits saved a subframe")
	slices.SortFunc(filters[1:], func(a, b []float32) int { return cmp.Compare(floats.Sum(widen(a)), floats.Sum(widen(b))) })
	out.declare("PitchTaps", "lists the pitch filters by rising gain, each from its oldest sample on.", "[][]float32"+rows(filters, 3))
}

// collectPitchProblems codes each low band at the steps that the whole encoder chose.
func collectPitchProblems(speech []recording) (problems []lowband.TapProblem) {
	for _, r := range speech {
		var targets []lowband.Target
		for f := range r.cores(r.encode(codec.EncoderOptions{})) {
			targets = append(targets, lowband.Target{LogStep: f.Low.LogStep()})
		}
		var encoder lowband.Encoder
		var f lowband.Frame
		var decoded qmf.Band
		for low := range r.bands() {
			encoder.Push(low)
			encoder.Choose(&f, targets[0])
			encoder.Accept(&decoded, &f)
			if targets = targets[1:]; f.Kind == lowband.Voiced {
				problems = append(problems, encoder.Problems[:]...)
			}
		}
	}
	return problems
}

// solveTaps returns the best filter for a sum of problems, within maxPitchGain.
func solveTaps(problem []float64) []float32 {
	const n = lowband.PitchTaps
	curvature, slope := mat.NewDense(n, n, nil), mat.NewVecDense(n, slices.Clone(problem[:n]))
	k := n
	for i := range n {
		for j := i; j < n; j++ {
			curvature.Set(i, j, curvature.At(i, j)-problem[k])
			curvature.Set(j, i, curvature.At(j, i)-problem[k])
			k++
		}
	}
	var solved mat.VecDense
	if err := solved.SolveVec(curvature, slope); err != nil {
		return make([]float32, n)
	}
	peak := maxPitchGain
	for omega := 0.0; omega <= math.Pi; omega += math.Pi / 64 {
		var re, im float64
		for i := range n {
			sin, cos := math.Sincos(omega * float64(i))
			re, im = re+cos*solved.AtVec(i), im+sin*solved.AtVec(i)
		}
		peak = max(peak, math.Hypot(re, im))
	}
	taps := make([]float32, n)
	for i := range taps {
		taps[i] = float32(solved.AtVec(i) * maxPitchGain / peak)
	}
	return taps
}
