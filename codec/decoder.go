package codec

import (
	"github.com/klms-voice/klms/codec/internal/abwe"
	"github.com/klms-voice/klms/codec/internal/conceal"
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/frame"
	"github.com/klms-voice/klms/codec/internal/highband"
	"github.com/klms-voice/klms/codec/internal/lowband"
	"github.com/klms-voice/klms/codec/internal/mdct"
	"github.com/klms-voice/klms/codec/internal/qmf"
	"github.com/klms-voice/klms/codec/internal/refine"
	"github.com/klms-voice/klms/codec/internal/tune"
)

// HighBand says where the 4-8 kHz band of a decoded frame came from.
type HighBand uint8

// The sources of the high band, from worst to best.
const (
	HighBandOff        HighBand = iota // cut, and ABWE is off
	HighBandEstimated                  // cut or lost, and estimated by ABWE
	HighBandParametric                 // built from received side information
	HighBandWaveform                   // some of its waveform was received too
)

type decoderState uint8

const (
	waiting decoderState = iota // for the first frame
	playing
	concealing
	paused // by a silence descriptor
)

// A Decoder plays one talker.
type Decoder struct {
	noABWE   bool
	state    decoderState
	highBand HighBand
	signal mdct.Levels

	frame     frame.Frame
	low       lowband.Decoder
	extender  abwe.Extender
	concealer conceal.Concealer
	synthesis synthesis
}

// NewDecoder returns a Decoder, with ABWE on, that can start at any frame of a stream.
func NewDecoder() *Decoder { return &Decoder{} }

// Reset forgets the stream and the talker. It keeps the ABWE setting.
func (d *Decoder) Reset() { *d = Decoder{noABWE: d.noABWE} }

// SetABWE turns estimation of a missing high band on or off.
func (d *Decoder) SetABWE(on bool) { d.noABWE = !on }

// HighBand reports the source of the last frame's high band.
func (d *Decoder) HighBand() HighBand { return d.highBand }

// Decode writes FrameSamples samples to pcm. An empty frame is a pause and
// gives comfort noise. A damaged frame is concealed, and reported as ErrDamaged.
func (d *Decoder) Decode(pcm []int16, data []byte) error {
	if len(pcm) != FrameSamples {
		return ErrFrameSize
	}
	var err error
	switch {
	case len(data) == 0:
		d.conceal()
	case !d.frame.ReadCore(data):
		d.conceal()
		err = ErrDamaged
	case IsSilence(data):
		d.describePause()
	default:
		d.synthesis.noise.Seed(Truncate(data, CoreLayers))
		d.decode(len(data) >= frame.Header(data[0]).End(SideLayers))
	}
	if d.state == waiting {
		clear(pcm)
		return err
	}
	d.synthesis.play((*[FrameSamples]int16)(pcm), d.highBand != HighBandOff)
	return err
}

// Conceal writes FrameSamples samples to pcm in place of a lost frame. After a
// silence descriptor it goes on with the comfort noise.
func (d *Decoder) Conceal(pcm []int16) error { return d.Decode(pcm, nil) }

// decode readies the synthesis for a frame of speech whose core has been read.
func (d *Decoder) decode(hasSide bool) {
	f, s := &d.frame, &d.synthesis
	d.state = playing
	f.Describe()
	var core qmf.Band
	d.low.Decode(&core, &f.Low, &f.Predictor)
	s.start(&core)
	s.lowNoise, d.signal = f.Envelope.Fill(), f.Envelope.Signal

	if !hasSide {
		d.estimateHighBand()
		return
	}
	f.CodeSide()
	d.extender.Learn(&s.spectra[refine.Low], f)
	s.high, d.highBand = f.Parameters, HighBandParametric
	f.MakePlan()
	f.Refinement.Code(&f.Coder, &f.Plan)
	f.Refinement.AddTo(&s.spectra[refine.Low], &s.room[refine.Low], &f.Plan, refine.Low)
	if f.Refinement.AddTo(&s.spectra[refine.High], &s.room[refine.High], &f.Plan, refine.High) {
		d.highBand = HighBandWaveform
	}
}

func (d *Decoder) estimateHighBand() {
	d.highBand = HighBandOff
	if !d.noABWE {
		d.synthesis.high, d.highBand = d.extender.Estimate(&d.synthesis.spectra[refine.Low], &d.frame), HighBandEstimated
	}
}

// describePause takes the comfort noise from a silence descriptor. Each
// describes one frame of a random signal, so they are averaged.
func (d *Decoder) describePause() {
	f, s := &d.frame, &d.synthesis
	f.Describe()
	f.CodeSide()
	share := float32(1)
	if d.state == paused {
		share = descriptorShare
	}
	s.glide(&f.Envelope.Signal, &f.Parameters, share)
	d.state, d.highBand, d.low = paused, HighBandParametric, lowband.Decoder{}
	s.start(&qmf.Band{})
}

// descriptorShare is the weight of the newest silence descriptor in the comfort noise.
const descriptorShare = 0.4

var concealNoise, concealHigh = tune.F("CNOISE", -0.5), tune.F("CHIGH", 0)

// conceal readies the synthesis for a frame that did not come.
func (d *Decoder) conceal() {
	s := &d.synthesis
	var core qmf.Band
	if d.state == playing || d.state == concealing {
		if d.state == playing {
			d.concealer.Start(d.low.History())
		}
		fade, noisy := d.concealer.Next(&core, d.low.History())
		d.low.Substitute(&core)
		if d.state == playing {
			for b := range s.lowNoise { for g := range s.lowNoise[b] {
				s.lowNoise[b][g] = max(d.synthesis.lowNoise[1][g], d.signal[1][g]+concealNoise+0.5*dsp.Log2(noisy+1e-3))
			}}
			for i := range highband.Bands { s.high.Intensities[highband.Bands+i] += concealHigh; s.high.Intensities[i] = s.high.Intensities[highband.Bands+i] }
		}
		s.fade(dsp.Log2(fade))
		d.state, d.highBand = concealing, min(d.highBand, HighBandEstimated)
	}
	s.start(&core)
}

// IsBackward reports whether a frame is sound and in the backward mode.
func IsBackward(data []byte) bool {
	var f frame.Frame
	return len(data) > 0 && f.ReadCore(data) && f.Low.Kind == lowband.Backward
}

// Check reports ErrDamaged for the frames that Decode would, without playing them.
func Check(data []byte) error {
	var f frame.Frame
	if len(data) > 0 && !f.ReadCore(data) {
		return ErrDamaged
	}
	return nil
}
