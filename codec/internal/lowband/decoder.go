package lowband

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/klms"
	"github.com/klms-voice/klms/codec/internal/lpc"
	"github.com/klms-voice/klms/codec/internal/qmf"
	"github.com/klms-voice/klms/codec/internal/tables"
	"github.com/klms-voice/klms/codec/internal/tune"
)

const (
	// pitchReach is how far back the pitch filter can read, rounded up to whole vectors.
	pitchReach = 152
	// HistorySamples is how much of its output a Decoder keeps.
	HistorySamples = 2 * frameSamples
)

// An adaptation is how KLMS runs in one mode.
type adaptation struct {
	klms.Settings
	// logUnit is log2 of the amplitude, in steps, that the kernel sees as 1.
	logUnit float32
	// keep is the share of the weights that outlives a frame.
	keep float32
}

var (
	forwardAdaptation = adaptation{
		Settings: klms.Settings{Step: tune.F("MU", 0.02), Tracking: tune.F("TRK", 0.02), Floor: tune.F("KFLOOR", 0.02), Quadratic: tune.F("QUAD", 1), Limit: 1},
		logUnit:  tune.F("UNIT", 4), keep: tune.F("KEEP", 0.6),
	}
	backwardAdaptation = adaptation{
		Settings: klms.Settings{Step: tune.F("BMU", 0.3), Tracking: tune.F("BTRK", 0.005), Floor: tune.F("BFLOOR", 0.002), Quadratic: tune.F("BQUAD", 1), Limit: 16},
		logUnit:  tune.F("BUNIT", 7), keep: tune.F("BKEEP", 0.99),
	}
)

// A Decoder turns frames into the low band. The encoder runs one too.
type Decoder struct {
	history  [HistorySamples]float32
	filter   klms.Filter
	backward bool
	logUnit  float32
}

// History is the latest output, oldest first.
func (d *Decoder) History() *[HistorySamples]float32 { return &d.history }

// Substitute takes samples as the output of a frame that did not arrive.
func (d *Decoder) Substitute(samples *qmf.Band) {
	dsp.Slide(d.history[:], samples[:])
	d.filter.Rescale(0, &forwardAdaptation.Settings)
}

// Decode returns in dst the samples of f, whose linear predictor is p.
func (d *Decoder) Decode(dst *qmf.Band, f *Frame, p *lpc.Predictor) {
	var residual [pitchReach + frameSamples]float32
	d.excite(residual[pitchReach:], f)
	if f.Kind == Voiced {
		d.pastResidual(&residual, p)
		for n := 0; n < frameSamples; n += pitchBlock {
			for i, predicted := range f.predictPitch(&residual, n) {
				residual[pitchReach+n+i] += predicted
			}
		}
	}
	p.Continue(dst[:], d.history[:], residual[pitchReach:])
	if f.Kind == Backward {
		d.restrain(dst, f)
	}
	dsp.Slide(d.history[:], dst[:])
}

// restrain holds a backward frame to the volume that it states. After a loss
// the predictor is not the encoder's, and may be unstable.
func (d *Decoder) restrain(samples *qmf.Band, f *Frame) {
	const tolerance = 0.6 // octaves
	excess := logRMS(samples[:]) - max(f.logVolume(), f.LogStep())
	if excess <= tolerance {
		return
	}
	gain := dsp.Exp2(-excess)
	for n := range samples {
		samples[n] *= gain
	}
	d.filter.Forget(max(gain, 0.5))
	d.filter.Rescale(gain, &backwardAdaptation.Settings)
}

// tune readies KLMS for f, and returns how it runs and its unit of amplitude.
func (d *Decoder) tune(f *Frame) (*klms.Settings, float32) {
	mode, backward := &forwardAdaptation, f.Kind == Backward
	if backward {
		mode = &backwardAdaptation
	}
	if backward != d.backward {
		d.filter, d.backward = klms.Filter{}, backward
	}
	logUnit := f.LogStep() + mode.logUnit
	d.filter.Forget(mode.keep)
	d.filter.Rescale(dsp.Exp2(d.logUnit-logUnit), &mode.Settings)
	d.logUnit = logUnit
	return &mode.Settings, dsp.Exp2(logUnit)
}

// excite sets dst to the pulses plus what KLMS predicts.
func (d *Decoder) excite(dst []float32, f *Frame) {
	settings, unit := d.tune(f)
	var state trellisState
	for s := range Subframes {
		step := dsp.Exp2(f.logSubframeStep(s)) / unit
		for n := s * subframeSamples; n < (s+1)*subframeSamples; n++ {
			pulse := int(f.Pulses[n])
			dst[n] = unit * d.filter.Step(float32(step*float32(state.multiple(pulse))), settings)
			state = state.next(pulse)
		}
	}
}

// pastResidual fills the start of residual with what p leaves of the past.
// Working from the output, not from earlier residuals, makes the pitch filter
// continue whatever was played, concealment included.
func (d *Decoder) pastResidual(residual *[pitchReach + frameSamples]float32, p *lpc.Predictor) {
	p.Residual(residual[:pitchReach], d.history[HistorySamples-pitchReach-lpc.Order:])
}

// pitchBlock samples are predicted at once: far fewer than the shortest lag.
const pitchBlock = 8

// predictPitch predicts the residual from sample n of the frame on.
func (f *Frame) predictPitch(residual *[pitchReach + frameSamples]float32, n int) (predicted [pitchBlock]float32) {
	if s := n / subframeSamples; f.Taps[s] != 0 {
		dsp.Combine(predicted[:], tables.PitchTaps[f.Taps[s]], residual[pitchReach+n-f.Lags[s]-PitchTaps/2:], 1)
	}
	return predicted
}
