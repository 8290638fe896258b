package lowband

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/lpc"
	"github.com/klms-voice/klms/codec/internal/qmf"
	"github.com/klms-voice/klms/codec/internal/tune"
)

var (
	aRes      = tune.F("ARES", 0.45)
	aWeighted = tune.F("AW", 0.25)
	aVoiced   = tune.F("AV", -0.5)
	lsfWorth  = tune.F("LSFW", 2)
	quietBelow = tune.F("QUIET", -3)
	levelWorth = tune.F("LEVW", 3)
	backStep  = tune.F("BSTEP", 0.5)
	backLevel = tune.F("BLEVEL", 0.5)
)

// An Encoder chooses the frames of the core.
type Encoder struct {
	// Decoder is in the state of every listener that got all frames so far.
	Decoder Decoder
	// Problems is what the last frame's pitch filters were chosen by. Training reads it.
	Problems [Subframes]TapProblem

	input  [WindowSamples]float32
	lsf    lpc.LSF
	search search
}

// Push takes the next frame of input.
func (e *Encoder) Push(input *qmf.Band) {
	dsp.Slide(e.input[:], input[:])
	e.lsf = FitSpectrum(&e.input)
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

// Choose sets f to the pushed frame, coded, and returns its linear predictor.
// It leaves the Decoder as it was, so it can be tried again with another target.
func (e *Encoder) Choose(f *Frame, target Target) {
	*f = Frame{Kind: Unvoiced}
	p := e.lsf.Predictor()
	var residual [pitchReach + frameSamples]float32
	current := residual[pitchReach:]
	p.Residual(current, e.latest(lpc.Order))
	logResidual := logRMS(current)
	logStep := target.LogStep
	if target.Backward {
		logStep += backStep
	}
	f.Step = min(max(dsp.Round(2*logStep)+stepOfUnity, 0), stepCount-1)

	switch {
	case target.Silent, !target.Backward && logResidual < logStep+quietBelow:
		f.Kind = Quiet
	case target.Backward:
		f.Kind = Backward
	}
	if f.Kind != Backward {
		e.chooseSpectrum(f)
		p = f.Predictor()
		p.Residual(current, e.latest(lpc.Order))
	}
	e.Decoder.pastResidual(&residual, &p)
	if f.Kind == Unvoiced {
		e.choosePitch(f, &residual, dsp.Exp2(2*logStep))
	}
	f.chooseLevels(&residual)
	if f.Kind == Backward {
		p = lpc.Predictor{}
		copy(current, e.latest(0))
		f.Volume = min(max(dsp.Round(2*(logRMS(current)-f.LogStep()))+levelOfStep, 0), volumeCount-1)
	}
	if f.Kind != Quiet {
		if f.Kind == Voiced {
			logStep += aVoiced * (f.PitchGain(0)+f.PitchGain(1)+f.PitchGain(2)+f.PitchGain(3))/4
		}
		e.choosePulses(f, &p, &residual, dsp.Exp2(fineStep*(logStep-f.LogStep())))
	}
}

var fineStep = tune.F("FINE", 1.5)

// latest returns the frame's input, after so many earlier samples.
func (e *Encoder) latest(earlier int) []float32 { return e.input[WindowSamples-frameSamples-earlier:] }

// logStep is log2 of the step that the frame deserves. It follows the frame's
// level only in part: quiet sounds get less noise than loud ones, but also fewer bits.
func (e *Encoder) Masking(loudness float32) float32 {
	p := e.lsf.Predictor()
	var residual qmf.Band
	p.Residual(residual[:], e.latest(lpc.Order))
	logResidual := logRMS(residual[:])
	w := (&Frame{}).weighting(&p)
	var taps weighting
	for i := range w {
		taps[weightingOrder-i] = w[i]
	}
	var weighted qmf.Band
	dsp.Combine(weighted[:], taps[:], e.latest(weightingOrder), 1)
	return loudness + float32(aWeighted*(logRMS(weighted[:])-loudness+2)) + float32(aRes*(logResidual-loudness+2.5))
}

func (e *Encoder) chooseSpectrum(f *Frame) {
	weights := e.lsf.Sensitivity()
	for i, w := range weights {
		weights[i] = w * SensitivityScale * lsfWorth * dsp.Exp2(-2*f.spectrumStep())
	}
	f.Spectrum, _ = SpectrumQuantizer.Quantize(e.lsf[:], weights[:], f.spectrumStep())
}

// SensitivityScale turns a frequency's sensitivity into the weight of its
// squared error, such that the step of the spectrum's quantizer is about 1.
const SensitivityScale = 55

// chooseLevels measures what the predictors leave of the input, and rounds it
// with an eye on the bits.
func (f *Frame) chooseLevels(residual *[pitchReach + frameSamples]float32) {
	var left qmf.Band
	for n := 0; n < frameSamples; n += pitchBlock {
		for i, predicted := range f.predictPitch(residual, n) {
			left[n+i] = residual[pitchReach+n+i] - predicted
		}
	}
	for s := range f.Levels {
		exact := float32(2*(logRMS(left[s*subframeSamples:][:subframeSamples])-f.LogStep())) + levelOfStep
		if f.Kind == Backward {
			exact += backLevel
		}
		table, least := f.levelTable(s), float32(1e30)
		for level := range levelCount {
			miss := float32(level) - exact
			if cost := table.Cost(level) + float32(levelWorth*float32(miss*miss)); cost < least {
				f.Levels[s], least = level, cost
			}
		}
	}
}
