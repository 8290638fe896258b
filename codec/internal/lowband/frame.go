// Package lowband is the core layer: 0-4 kHz as ADPCM.
//
// Each sample is a prediction plus a quantized pulse. Three predictors add up:
// a linear one and a pitch one, both sent in the frame, and KLMS, which adapts
// on every sample to what those two leave. In the backward mode nothing is
// sent and KLMS predicts alone.
package lowband

import (
	"cmp"

	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/entropy"
	"github.com/klms-voice/klms/codec/internal/lpc"
	"github.com/klms-voice/klms/codec/internal/mixture"
	"github.com/klms-voice/klms/codec/internal/qmf"
	"github.com/klms-voice/klms/codec/internal/tables"
)

const (
	// Subframes is the number of 5 ms parts of a frame, each with its own pitch and level.
	Subframes       = 4
	frameSamples    = qmf.BandSamples
	subframeSamples = frameSamples / Subframes

	// MinLag is the shortest pitch period in samples: 400 Hz.
	MinLag = 20
	// MaxLag is the longest: 54 Hz.
	MaxLag = 147
	// PitchTaps is the length of the pitch filter, centred on the lag.
	PitchTaps = 5

	// Steps are 3 dB apart, from 1/8 of the least significant bit upwards.
	stepCount   = 36
	stepOfUnity = 6
	levelCount  = 16 // levels are 3 dB apart too
	levelOfStep = 6  // the level of an excitation as large as the step
	volumeCount = 28 // as are volumes, from the same origin
	lagFineBits = 2  // the lowest bits of a first lag are not modelled

	// stepFollow is the share of a subframe's rise in level that its step follows.
	stepFollow = 0.3
)

// Kind is how a frame predicts.
type Kind int

// The kinds of frame.
const (
	Quiet    Kind = iota // a coarse linear predictor, and no pulses: the decoder fills in noise
	Unvoiced             // a linear predictor and KLMS
	Voiced               // a pitch predictor as well
	Backward             // KLMS alone
	kinds
)

// A Frame is the content of one core.
type Frame struct {
	Kind     Kind
	Spectrum mixture.Code   // the linear predictor
	Lags     [Subframes]int // pitch periods in samples
	Taps     [Subframes]int // rows of tables.PitchTaps; row 0 predicts nothing
	Step     int            // the quantizer's step
	Levels   [Subframes]int // the excitation's level against the step
	Volume   int            // backward frames only: the output's level against the step
	Pulses   [frameSamples]int16

	// Predictor follows from Spectrum, by Predict.
	Predictor lpc.Predictor
}

// The entropy tables of the core.
var (
	SpectrumQuantizer = mixture.New(tables.Spectrum, tables.SpectrumChoice)

	KindTables      = entropy.NewFamily(1, int(kinds), tables.Kind)
	StepTables      = entropy.NewFamily(int(kinds), stepCount, tables.Step)
	LevelTables     = entropy.NewFamily(int(kinds)*(levelCount+1), levelCount, tables.Level)
	VolumeTables    = entropy.NewFamily(1, volumeCount, tables.Volume)
	LagTables       = entropy.NewFamily(1, (MaxLag-MinLag+1)>>lagFineBits, tables.Lag)
	LagChangeTables = entropy.NewFamily(3, 2*maxLagChange+2, tables.LagChange)
	TapTables       = entropy.NewFamily(tapContexts, len(tables.PitchTaps), tables.Tap)
	PulseTables     = entropy.NewFamily(2*pulseScales*activities*2, 32, tables.Pulse)
)

// Code writes or reads f. Its probabilities depend on no other frame.
func (f *Frame) Code(c *entropy.Coder) {
	f.Kind = Kind(c.Symbol(&KindTables[0], int(f.Kind)))
	f.Step = c.Symbol(&StepTables[f.Kind], f.Step)
	for s := range f.Levels {
		f.Levels[s] = c.Symbol(f.levelTable(s), f.Levels[s])
	}
	if f.Kind == Backward {
		f.Volume = c.Symbol(&VolumeTables[0], f.Volume)
	} else {
		SpectrumQuantizer.Code(c, &f.Spectrum, f.spectrumStep())
	}
	if f.Kind == Voiced {
		f.codePitch(c)
	} else {
		f.Lags, f.Taps = [Subframes]int{}, [Subframes]int{}
	}
	if f.Kind != Quiet {
		f.codePulses(c)
	} else {
		clear(f.Pulses[:])
	}
}

func (f *Frame) levelTable(subframe int) *entropy.Table {
	previous := levelCount
	if subframe > 0 {
		previous = f.Levels[subframe-1]
	}
	return &LevelTables[int(f.Kind)*(levelCount+1)+previous]
}

// spectrumStep is the step for the linear predictor. Where there is nothing to
// predict, a rough one will do.
func (f *Frame) spectrumStep() mixture.Step {
	if f.Kind == Quiet {
		return 2
	}
	return 0
}

// codePitch codes each subframe's filter and, if that is not row 0, its lag:
// the first one whole and the later ones as changes.
func (f *Frame) codePitch(c *entropy.Coder) {
	lag := 0
	for s := range Subframes {
		f.Taps[s] = c.Symbol(f.tapTable(s), f.Taps[s])
		switch {
		case f.Taps[s] == 0:
			f.Lags[s] = 0
			continue
		case lag == 0:
			offset := f.Lags[s] - MinLag
			coarse := c.Symbol(&LagTables[0], offset>>lagFineBits)
			lag = MinLag + coarse<<lagFineBits + c.Uniform(lagFineBits, offset&(1<<lagFineBits-1))
		default:
			lag = min(max(lag+c.Signed(lagChangeTable(lag), f.Lags[s]-lag), MinLag), MaxLag)
		}
		f.Lags[s] = lag
	}
}

// Long periods change by more samples than short ones.
func lagChangeTable(lag int) *entropy.Table { return &LagChangeTables[min((lag-MinLag)/24, 2)] }

const tapContexts = 6

// tapTable picks the table by the strength of the previous subframe's filter.
func (f *Frame) tapTable(subframe int) *entropy.Table {
	switch {
	case subframe == 0:
		return &TapTables[0]
	case f.Taps[subframe-1] == 0:
		return &TapTables[1]
	}
	return &TapTables[2+(tapContexts-2)*f.Taps[subframe-1]/len(tables.PitchTaps)]
}

// LSF is the frame's linear predictor as line spectral frequencies.
func (f *Frame) LSF() (lsf lpc.LSF) {
	if f.Kind == Backward {
		return lpc.Flat()
	}
	SpectrumQuantizer.Vector(lsf[:], &f.Spectrum, f.spectrumStep())
	lsf.Stabilize()
	return lsf
}

// Predict sets the Predictor.
func (f *Frame) Predict() {
	if f.Predictor = (lpc.Predictor{}); f.Kind != Backward {
		lsf := f.LSF()
		f.Predictor = lsf.Predictor()
	}
}

// LogStep is log2 of the frame's step.
func (f *Frame) LogStep() float32 { return float32(0.5 * float32(f.Step-stepOfUnity)) }

// LogExcitation is log2 of the RMS of what the pulses of a subframe stand for.
func (f *Frame) LogExcitation(subframe int) float32 {
	return f.LogStep() + float32(0.5*float32(f.Levels[subframe]-levelOfStep))
}

// logVolume is log2 of the RMS of a backward frame's output.
func (f *Frame) logVolume() float32 { return f.LogStep() + float32(0.5*float32(f.Volume-levelOfStep)) }

// logSubframeStep is log2 of a subframe's step, which leans towards its level.
func (f *Frame) logSubframeStep(subframe int) float32 {
	above := Subframes * f.Levels[subframe]
	for _, level := range f.Levels {
		above -= level
	}
	return f.LogStep() + float32(float32(above)*(stepFollow/(2*Subframes)))
}

// PitchGain is the gain of a subframe's pitch filter at low frequencies.
func (f *Frame) PitchGain(subframe int) float32 {
	var gain float32
	for _, tap := range tables.PitchTaps[f.Taps[subframe]] {
		gain += tap
	}
	return dsp.Clamp(gain, 0, 1)
}

// FirstLag is the pitch period in the first half of the frame, or 0.
func (f *Frame) FirstLag() int { return cmp.Or(f.Lags[0], f.Lags[1]) }

// LastLag is the pitch period in the second half of the frame, or 0.
func (f *Frame) LastLag() int { return cmp.Or(f.Lags[Subframes-1], f.Lags[Subframes-2]) }
