package lowband

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/klms"
	"github.com/klms-voice/klms/codec/internal/lpc"
	"github.com/klms-voice/klms/codec/internal/qmf"
	"github.com/klms-voice/klms/codec/internal/tables"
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
	// Beside the sent predictors KLMS learns slowly and forgets fast, so that
	// a decoder agrees with the encoder again a few frames after a loss.
	forwardAdaptation = adaptation{
		Settings: klms.Settings{Step: 0.02, Tracking: 0.02, Floor: 0.02, Quadratic: 1, Limit: 1},
		logUnit:  4, keep: 0.6,
	}
	backwardAdaptation = adaptation{
		Settings: klms.Settings{Step: 0.3, Tracking: 0.005, Floor: 0.002, Quadratic: 1, Limit: 16},
		logUnit:  7, keep: 0.99,
	}
)

func adaptationOf(backward bool) *adaptation {
	if backward {
		return &backwardAdaptation
	}
	return &forwardAdaptation
}

// Adaptation is how KLMS runs in a mode. Only the ablation changes it.
func Adaptation(backward bool) *klms.Settings { return &adaptationOf(backward).Settings }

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

// Decode returns in dst the samples of f.
func (d *Decoder) Decode(dst *qmf.Band, f *Frame) {
	var residual residuals
	d.excite(residual[pitchReach:], f)
	if f.Kind == Voiced {
		d.pastResidual(&residual, &f.Predictor)
		for n := 0; n < frameSamples; n += pitchBlock {
			var predicted [pitchBlock]float32
			f.predictPitch(predicted[:], &residual, n)
			for i, x := range &predicted {
				residual[pitchReach+n+i] += x
			}
		}
	}
	d.finish(dst, f, &residual)
}

// finish runs the linear predictor, the last of the three.
func (d *Decoder) finish(dst *qmf.Band, f *Frame, residual *residuals) {
	f.Predictor.Continue(dst[:], d.history[:], residual[pitchReach:])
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
	backward := f.Kind == Backward
	mode := adaptationOf(backward)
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
			dst[n], state = step*float32(state.multiple(pulse)), state.next(pulse)
		}
	}
	d.filter.Run(dst, settings)
	for n := range dst {
		dst[n] *= unit
	}
}

// residuals is what the linear predictor leaves of the past, and then of the frame.
type residuals [pitchReach + frameSamples]float32

// pastResidual fills the start of residual with what p leaves of the past.
// Working from the output, not from earlier residuals, makes the pitch filter
// continue whatever was played, concealment included.
func (d *Decoder) pastResidual(residual *residuals, p *lpc.Predictor) {
	p.Residual(residual[:pitchReach], d.history[HistorySamples-pitchReach-lpc.Order:])
}

// pitchBlock samples are predicted at once: far fewer than the shortest lag.
const pitchBlock = 8

// predictPitch sets dst to the prediction of the residual from sample n of the frame on.
func (f *Frame) predictPitch(dst []float32, residual *residuals, n int) {
	if s := n / subframeSamples; f.Taps[s] != 0 {
		dsp.Combine(dst, tables.PitchTaps[f.Taps[s]], residual[pitchReach+n-f.Lags[s]-PitchTaps/2:], 1)
	} else {
		clear(dst)
	}
}
