package codec

import (
	"github.com/klms-voice/klms/codec/internal/entropy"
	"github.com/klms-voice/klms/codec/internal/frame"
	"github.com/klms-voice/klms/codec/internal/highband"
	"github.com/klms-voice/klms/codec/internal/lowband"
	"github.com/klms-voice/klms/codec/internal/mdct"
	"github.com/klms-voice/klms/codec/internal/qmf"
	"github.com/klms-voice/klms/codec/internal/refine"
)

// EncoderOptions selects how an Encoder codes. The zero value is the default.
type EncoderOptions struct {
	// Backward sends no predictor and lets KLMS predict alone, as published.
	// It needs a link without loss.
	Backward bool
	// DTX replaces pauses with a silence descriptor every 400 ms.
	DTX bool
	// Narrowband says that the input has nothing above 4 kHz, as from a phone
	// line. The encoder then estimates the high band, and codes that.
	Narrowband bool
}

// descriptorInterval is the number of frames from one silence descriptor to the next.
const descriptorInterval = 20

// An Encoder codes one talker.
type Encoder struct {
	low     lowband.Encoder // first, so that its vectors are aligned
	options EncoderOptions

	splitter qmf.Bank
	// The transforms of the input's two bands and of the decoded core.
	lowTransform, highTransform, coreTransform mdct.Analyzer

	extension extension

	voice  voiceDetector
	budget budget
	frame  frame.Frame
	paused int // frames since DTX began
}

// NewEncoder returns an Encoder at the start of a stream.
func NewEncoder(options EncoderOptions) *Encoder { return &Encoder{options: options} }

// SetOptions changes the options from the next frame on. Decoders follow by themselves.
func (e *Encoder) SetOptions(options EncoderOptions) { e.options = options }

// Reset starts a new stream with the same options.
func (e *Encoder) Reset() { *e = Encoder{options: e.options} }

// Speaking reports whether the last frame was speech, or followed it closely.
func (e *Encoder) Speaking() bool { return e.voice.speaking() }

// Encode codes FrameSamples samples with all layers and appends the frame to
// dst. With DTX it appends nothing for most frames of a pause.
func (e *Encoder) Encode(dst []byte, pcm []int16) ([]byte, error) {
	if len(pcm) != FrameSamples {
		return dst, ErrFrameSize
	}
	var low, high qmf.Band
	var spectra [2]mdct.Spectrum
	e.splitter.Split(&low, &high, (*[FrameSamples]int16)(pcm))
	e.lowTransform.Transform(&spectra[refine.Low], &low)
	e.highTransform.Transform(&spectra[refine.High], &high)
	energies := audible(&spectra)
	e.voice.listen(&energies)
	e.budget.listen(&energies)
	e.low.Push(&low)

	if e.options.DTX && !e.Speaking() {
		return e.appendPause(dst, &energies[refine.High]), nil
	}
	e.paused = 0
	f := &e.frame
	coreEnd := e.writeCore(e.budget.target(&e.low, e.options.Backward))
	var core mdct.Spectrum
	e.decodeCore(&core)

	e.describeHigh(&spectra[refine.High], &energies[refine.High], &core)
	f.MakePlan() // from the exact intensities, to choose the class that quantizes them
	f.Class = e.budget.class(f)
	e.writeSide(int(frame.Ladders[f.Class][SideLayers-1]))

	for k, x := range &core {
		spectra[refine.Low][k] -= x
	}
	f.MakePlan()
	f.Refinement.Load(&f.Plan, &spectra)
	f.Coder.Limit(coreEnd.MostBytes() + int(frame.Ladders[f.Class][MaxLayers-1]))
	f.Refinement.Code(&f.Coder, &f.Plan)

	stream := f.Coder.Finish()
	header := frame.NewHeader(f.Class, f.Coder.BytesTo(coreEnd))
	e.budget.spend(header)
	return append(append(dst, byte(header)), stream[:header.End(MaxLayers)-1]...), nil
}

// audible returns the energies of both bands without the rumble below 100 Hz.
func audible(spectra *[2]mdct.Spectrum) [2]mdct.Energies {
	low := spectra[refine.Low]
	for b := range mdct.Blocks {
		clear(low.Block(b)[:2])
	}
	return [2]mdct.Energies{low.Energies(), spectra[refine.High].Energies()}
}

// writeCore begins a frame with its core, coarser than target if it must be to fit.
func (e *Encoder) writeCore(target lowband.Target) entropy.Mark {
	f := &e.frame
	for attempt := 0; ; attempt++ {
		target.Silent = target.Silent || attempt == 8
		e.low.Choose(&f.Low, target)
		f.Coder.StartWriting()
		f.Low.Code(&f.Coder)
		end := f.Coder.Mark()
		excess := end.MostBytes() - frame.MaxCore
		if excess <= 0 {
			f.Low.Envelope(&f.Envelope)
			return end
		}
		// Doubling the step saves a bit on every sample.
		target.LogStep += 0.25 + float32(excess)/(qmf.BandSamples/8)
	}
}

// decodeCore keeps the encoder in step with its listeners, and returns what they hear.
func (e *Encoder) decodeCore(core *mdct.Spectrum) {
	var samples qmf.Band
	e.low.Accept(&samples, &e.frame.Low)
	e.coreTransform.Transform(core, &samples)
}

// describeHigh sets the frame's high-band parameters, before their quantization.
func (e *Encoder) describeHigh(high *mdct.Spectrum, energies *mdct.Energies, core *mdct.Spectrum) {
	f := &e.frame
	voiced := f.Low.Kind >= lowband.Voiced
	var patch mdct.Spectrum
	if voiced || e.options.Narrowband {
		highband.Patch(&patch, core)
	}
	if e.options.Narrowband {
		e.extension.add(high, core, &patch, f)
		*energies = high.Energies()
	}
	if voiced {
		f.High.ChooseCoherence(high, &patch)
	}
	f.Parameters.Intensities = highband.Measure(energies)
}

// writeSide quantizes the measured intensities to fill so many bytes, and
// whatever the core left of its last one.
func (e *Encoder) writeSide(bytes int) {
	const reserve = 2 // bits for the coherence, and to settle the last symbol
	f := &e.frame
	differences := f.Parameters.Intensities.Differences(&f.Envelope.Signal)
	f.High.ChooseIntensities(&differences, f.Class, float32(8*bytes+(-f.Coder.Bits())&7-reserve))
	f.CodeSide()
}

// appendPause appends a silence descriptor if one is due. Both ends forget the
// past in a pause, so that they agree when speech returns.
func (e *Encoder) appendPause(dst []byte, high *mdct.Energies) []byte {
	e.low.Forget()
	e.coreTransform = mdct.Analyzer{}
	e.paused++
	if e.paused%descriptorInterval != 1 {
		return dst
	}
	target := e.budget.target(&e.low, false)
	target.Silent = true
	e.writeCore(target)
	e.frame.Class, e.frame.Parameters.Intensities = 0, highband.Measure(high)
	e.writeSide(MaxCoreBytes / 4)
	end := e.frame.Coder.Mark()
	stream := e.frame.Coder.Finish()
	return append(append(dst, byte(frame.Silence)), stream[:e.frame.Coder.BytesTo(end)]...)
}
