package score

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/klms-voice/klms/internal/dsp"
)

const (
	frameSamples = 320
	lowBandHz    = 3800
	lsdOrder     = 8
	lsdPoints    = 48 // frequencies at which two spectra are compared
	activeRange  = 30 // dB below the loudest frame
)

// LowBandSNR is the SNR in dB below 3.8 kHz, over the whole recording. As in
// all measures here, output must be aligned with original and as long.
func LowBandSNR(original, output []int16) float64 {
	return dsp.SNR(dsp.LowBand(dsp.Floats(original), lowBandHz), dsp.LowBand(dsp.Floats(output), lowBandHz))
}

// LevelDifference is how much louder output is than original, in dB.
func LevelDifference(original, output []int16) float64 {
	return dsp.Decibels(dsp.Energy(dsp.Floats(output)) / dsp.Energy(dsp.Floats(original)))
}

// HighBandLSD is the mean of FrameLSD over the ActiveFrames of original.
func HighBandLSD(original, output []int16) float64 {
	distances := FrameLSD(original, output)
	var active []float64
	for _, frame := range ActiveFrames(original) {
		active = append(active, distances[frame])
	}
	return stat.Mean(active, nil)
}

// FrameLSD is the log-spectral distance of each 20 ms frame: the RMS difference
// in dB, over 4-7 kHz, between order-8 all-pole models of the two high bands.
func FrameLSD(original, output []int16) []float64 {
	const bandSamples = frameSamples / 2
	want, got := dsp.HighBand(dsp.Floats(original)), dsp.HighBand(dsp.Floats(output))
	distances := make([]float64, len(original)/frameSamples)
	for frame := range distances {
		a := dsp.FitAllPole(want[frame*bandSamples:][:bandSamples], lsdOrder)
		b := dsp.FitAllPole(got[frame*bandSamples:][:bandSamples], lsdOrder)
		var sum float64
		for point := range lsdPoints {
			omega := math.Pi * (1 - 0.75*(float64(point)+0.5)/lsdPoints) // 4 kHz is at π, 7 kHz at π/4
			difference := a.Level(omega) - b.Level(omega)
			sum += difference * difference
		}
		distances[frame] = math.Sqrt(sum / lsdPoints)
	}
	return distances
}

// ActiveFrames lists the 20 ms frames within 30 dB of the loudest.
func ActiveFrames(pcm []int16) []int {
	x := dsp.Floats(pcm)
	levels := make([]float64, len(x)/frameSamples)
	loudest := math.Inf(-1)
	for frame := range levels {
		levels[frame] = dsp.Decibels(dsp.Energy(x[frame*frameSamples:][:frameSamples]))
		loudest = max(loudest, levels[frame])
	}
	var active []int
	for frame, level := range levels {
		if level >= loudest-activeRange {
			active = append(active, frame)
		}
	}
	return active
}
