package lowband

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/lpc"
	"github.com/klms-voice/klms/codec/internal/mixture"
	"github.com/klms-voice/klms/codec/internal/qmf"
)

// The encoder's trade-offs, in octaves unless marked.
const (
	// quietBelow is how far under its step a frame's residual is not worth any pulses.
	quietBelow = 3
	// backwardCoarser keeps a backward frame, which predicts less, at the same rate.
	backwardCoarser = 0.5
	// backwardLevel is how much more KLMS leaves than a fitted predictor, in levels.
	backwardLevel = 0.5
	// periodicFiner lowers the noise under a pitch predictor, which gains from it again.
	periodicFiner = 0.5
	// thriftPerOctave makes up for the rounding of the step, through the worth of a bit.
	thriftPerOctave = 1.5
	// The worth in bits of a squared error in the spectrum and in a level.
	spectrumWorth, levelWorth = 2, 3

	// SensitivityScale turns a frequency's sensitivity into the weight of its
	// squared error, such that the step of the spectrum's quantizer is about 1.
	SensitivityScale = 55
)

// An Encoder chooses the frames of the core.
type Encoder struct {
	search search // first, so that its vectors are aligned

	// Problems is what the last frame's pitch filters were chosen by. Training reads it.
	Problems [Subframes]TapProblem

	// decoder is in the state of every listener that got all frames so far.
	decoder Decoder

	input [WindowSamples]float32
	// The input's own predictor, before quantization, and the level that it leaves.
	lsf         lpc.LSF
	fitted      lpc.Predictor
	logResidual float32

	residual residuals
}

// Push takes the next frame of input.
func (e *Encoder) Push(input *qmf.Band) {
	dsp.Slide(e.input[:], input[:])
	e.lsf = FitSpectrum(&e.input)
	e.fitted = e.lsf.Predictor()
	var residual qmf.Band
	e.fitted.Residual(residual[:], e.latest(lpc.Order))
	e.logResidual = logRMS(residual[:])
}

// latest returns the frame's input, after so many earlier samples.
func (e *Encoder) latest(earlier int) []float32 { return e.input[WindowSamples-frameSamples-earlier:] }

// Masking is log2 of the noise that the pushed frame hides, up to a constant,
// for a talker of this loudness. It follows the frame's level only in part:
// quiet sounds get less noise than loud ones, but also fewer bits.
func (e *Encoder) Masking(loudness float32) float32 {
	const (
		weightedShare, usualWeighted = 0.25, -2
		residualShare, usualResidual = 0.45, -2.5
	)
	var reversed weighting
	for i, tap := range weightingFor(&e.fitted) {
		reversed[weightingOrder-i] = tap
	}
	var weighted qmf.Band
	dsp.Combine(weighted[:], reversed[:], e.latest(weightingOrder), 1)
	return loudness + float32(weightedShare*(logRMS(weighted[:])-loudness-usualWeighted)) +
		float32(residualShare*(e.logResidual-loudness-usualResidual))
}

// A Target says how finely to code a frame.
type Target struct {
	// LogStep is log2 of the quantizer's step.
	LogStep float32
	// Backward asks for a frame without a predictor.
	Backward bool
	// Silent asks for a frame without pulses.
	Silent bool
}

// Choose sets f to the pushed frame, coded. It can be tried again with another
// target until Accept is called.
func (e *Encoder) Choose(f *Frame, target Target) {
	*f = Frame{Kind: Unvoiced}
	logStep := target.LogStep
	switch {
	case target.Silent, !target.Backward && e.logResidual < logStep-quietBelow:
		f.Kind = Quiet
	case target.Backward:
		f.Kind, logStep = Backward, logStep+backwardCoarser
	}
	f.Step = min(max(dsp.Round(2*logStep)+stepOfUnity, 0), stepCount-1)

	current := e.residual[pitchReach:]
	if f.Kind == Backward {
		e.fitted.Residual(current, e.latest(lpc.Order))
		f.chooseLevels(&e.residual)
		copy(current, e.latest(0))
		f.Volume = min(max(dsp.Round(2*(logRMS(current)-f.LogStep()))+levelOfStep, 0), volumeCount-1)
	} else {
		e.chooseSpectrum(f)
		f.Predictor.Residual(current, e.latest(lpc.Order))
		if f.Kind == Unvoiced {
			e.decoder.pastResidual(&e.residual, &f.Predictor)
			e.choosePitch(f, dsp.Exp2(2*logStep))
		}
		f.chooseLevels(&e.residual)
	}
	if f.Kind != Quiet {
		for s := range Subframes {
			logStep -= float32(periodicFiner / Subframes * f.PitchGain(s))
		}
		e.choosePulses(f, dsp.Exp2(thriftPerOctave*(logStep-f.LogStep())))
	}
}

// Accept makes f, the last frame chosen, the past of the next one. It returns
// in dst what a listener decodes, most of which the search has worked out.
func (e *Encoder) Accept(dst *qmf.Band, f *Frame) {
	if f.Kind == Quiet {
		e.decoder.Decode(dst, f)
		return
	}
	e.decoder.tune(f)
	e.search.bank.Take(&e.decoder.filter, e.search.best)
	e.decoder.finish(dst, f, &e.residual)
}

// Forget clears the past, as a listener does in a pause.
func (e *Encoder) Forget() { e.decoder = Decoder{} }

func (e *Encoder) chooseSpectrum(f *Frame) {
	weights, worth := e.lsf.Sensitivity(), SensitivityScale*spectrumWorth*dsp.Exp2(-2*f.spectrumStep().Log())
	for i := range weights {
		weights[i] *= worth
	}
	var search mixture.Search
	SpectrumQuantizer.Search(&search, e.lsf[:])
	search.Quantize(&f.Spectrum, weights[:], f.spectrumStep())
	f.Predict()
}

// chooseLevels measures what the predictors leave of the input, and rounds it
// with an eye on the bits.
func (f *Frame) chooseLevels(residual *residuals) {
	for s := range f.Levels {
		var left [subframeSamples]float32
		f.predictPitch(left[:], residual, s*subframeSamples)
		for i, x := range residual[pitchReach+s*subframeSamples:][:subframeSamples] {
			left[i] -= x
		}
		exact := float32(2*(logRMS(left[:])-f.LogStep())) + levelOfStep
		if f.Kind == Backward {
			exact += backwardLevel
		}
		table, best := f.levelTable(s), dsp.Last
		for level := range levelCount {
			miss := float32(level) - exact
			best = min(best, dsp.Ranked(table.Cost(level)+float32(levelWorth*float32(miss*miss)), level))
		}
		f.Levels[s] = best.Index()
	}
}
