package main

import (
	"iter"
	"math"
	"slices"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/frame"
	"github.com/klms-voice/klms/codec/internal/highband"
	"github.com/klms-voice/klms/codec/internal/lowband"
	"github.com/klms-voice/klms/codec/internal/lpc"
	"github.com/klms-voice/klms/codec/internal/mdct"
	"github.com/klms-voice/klms/codec/internal/qmf"
)

// bands yields the low and the high band of each frame.
func (r recording) bands() iter.Seq2[*qmf.Band, *qmf.Band] {
	return func(yield func(low, high *qmf.Band) bool) {
		var splitter qmf.Bank
		var low, high qmf.Band
		for pcm := range slices.Chunk(r, codec.FrameSamples) {
			splitter.Split(&low, &high, (*[codec.FrameSamples]int16)(pcm))
			if !yield(&low, &high) {
				return
			}
		}
	}
}

// encode returns the recording's frames.
func (r recording) encode(options codec.EncoderOptions) (frames [][]byte) {
	encoder := codec.NewEncoder(options)
	for pcm := range slices.Chunk(r, codec.FrameSamples) {
		data, _ := encoder.Encode(nil, pcm) // a recording is whole frames
		frames = append(frames, data)
	}
	return frames
}

// cores yields each of frames with its core parsed, and the recording's true high band.
func (r recording) cores(frames [][]byte) iter.Seq2[*frame.Frame, highband.Intensities] {
	return func(yield func(*frame.Frame, highband.Intensities) bool) {
		var f frame.Frame
		var transform mdct.Analyzer
		var spectrum mdct.Spectrum
		for _, high := range r.bands() {
			transform.Transform(&spectrum, high)
			energies := spectrum.Energies()
			f.ReadCore(frames[0])
			f.Describe()
			if frames = frames[1:]; !yield(&f, highband.Measure(&energies)) {
				return
			}
		}
	}
}

func widen(values []float32) []float64 {
	wide := make([]float64, len(values))
	for i, v := range values {
		wide[i] = float64(v)
	}
	return wide
}

// trainSpectrum fits the quantizer of the linear predictor.
func trainSpectrum(speech []recording, out *source) {
	var vectors [][]float64
	for _, r := range speech {
		var window [lowband.WindowSamples]float32
		for low := range r.bands() {
			dsp.Slide(window[:], low[:])
			lsf := lowband.FitSpectrum(&window)
			vectors = append(vectors, widen(lsf[:]))
		}
	}
	out.declare("Spectrum", "models the line spectral frequencies of the low band.",
		fitMixture(vectors, 32, 1.0/24, func(mean []float64) []float64 {
			var lsf lpc.LSF
			for i := range lsf {
				lsf[i] = float32(mean[i])
			}
			scale := make([]float64, lpc.Order)
			for i, sensitivity := range lsf.Sensitivity() {
				scale[i] = 1 / math.Sqrt(float64(sensitivity)*lowband.SensitivityScale)
			}
			return scale
		}))
}

// trainIntensity fits the quantizer of the high band's intensity differences.
func trainIntensity(speech []recording, out *source) {
	var vectors [][]float64
	for i, r := range speech {
		for f, intensities := range r.cores(r.encode(codec.EncoderOptions{Backward: i%16 == 0})) {
			differences := intensities.Differences(&f.Envelope.Signal)
			vectors = append(vectors, widen(differences[:]))
		}
	}
	scale := make([]float64, highband.Size)
	for i := range scale {
		scale[i] = 1 / math.Sqrt(float64(highband.Importance[i%highband.Bands]))
	}
	out.declare("Intensity", "models the high band's intensities against the low band's.",
		fitMixture(vectors, 16, 0.01, func([]float64) []float64 { return scale }))
}
