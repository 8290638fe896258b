package codec

import (
	"github.com/klms-voice/klms/codec/internal/abwe"
	"github.com/klms-voice/klms/codec/internal/conceal"
	"github.com/klms-voice/klms/codec/internal/frame"
	"github.com/klms-voice/klms/codec/internal/lowband"
	"github.com/klms-voice/klms/codec/internal/mdct"
	"github.com/klms-voice/klms/codec/internal/qmf"
	"github.com/klms-voice/klms/codec/internal/refine"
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
	// The end of the last frame, which concealment and comfort noise go on from.
	last    sound
	lastLag int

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
	switch {
	case len(data) == 0:
		return d.Conceal(pcm)
	case !d.frame.ReadCore(data):
		_ = d.Conceal(pcm) // the size was checked
		return ErrDamaged
	case IsSilence(data):
		d.pause()
	default:
		d.decode(data)
	}
	d.play(pcm)
	return nil
}

func (d *Decoder) play(pcm []int16) {
	d.synthesis.play((*[FrameSamples]int16)(pcm), d.highBand != HighBandOff)
}

// decode readies the synthesis for a frame of speech whose core has been read.
func (d *Decoder) decode(data []byte) {
	f, s := &d.frame, &d.synthesis
	f.Describe()
	var core qmf.Band
	d.low.Decode(&core, &f.Low)
	s.start(&core)
	f.Envelope.Fill(&s.lowNoise)
	// Every decoder then draws the same noise, whatever it heard before.
	s.noise.Seed(Truncate(data, CoreLayers))

	switch sideEnd := frame.Header(data[0]).End(SideLayers); {
	case len(data) >= sideEnd:
		d.decodeSide()
		// The refinement begins in the bits that the side information leaves over.
		if d.decodeRefinement() && len(data) > sideEnd {
			d.highBand = HighBandWaveform
		}
	case d.noABWE:
		d.highBand = HighBandOff
	default:
		s.high, d.highBand = d.extender.Estimate(&s.spectra[refine.Low], f), HighBandEstimated
	}
	d.state, d.lastLag = playing, f.Low.LastLag()
	d.last = soundOf(&f.Envelope.Signal, &s.high.Intensities, mdct.Blocks-1)
}

func (d *Decoder) decodeSide() {
	f, s := &d.frame, &d.synthesis
	f.CodeSide()
	d.extender.Learn(&s.spectra[refine.Low], f)
	s.high, d.highBand = f.Parameters, HighBandParametric
}

// decodeRefinement reports whether the refinement reached the high band.
func (d *Decoder) decodeRefinement() bool {
	f, s := &d.frame, &d.synthesis
	f.MakePlan()
	f.Refinement.Code(&f.Coder, &f.Plan)
	f.Refinement.AddTo(&s.spectra[refine.Low], &s.room[refine.Low], &f.Plan, refine.Low)
	return f.Refinement.AddTo(&s.spectra[refine.High], &s.room[refine.High], &f.Plan, refine.High)
}

// pause takes the comfort noise from a silence descriptor whose core has been
// read. Each describes one frame of a random signal, so they are averaged.
func (d *Decoder) pause() {
	const newestShare = 0.4
	f := &d.frame
	f.Describe()
	f.CodeSide()
	second := soundOf(&f.Envelope.Signal, &f.Parameters.Intensities, 1)
	noise := soundOf(&f.Envelope.Signal, &f.Parameters.Intensities, 0).towards(&second, 0.5, 0)
	if d.state == paused {
		noise = d.last.towards(&noise, newestShare, 0)
	}
	d.state, d.highBand, d.last, d.low = paused, HighBandParametric, noise, lowband.Decoder{}
	for b := range mdct.Blocks {
		d.synthesis.fillWith(&noise, b, 0, 0)
	}
	d.synthesis.high.Coherence = f.Parameters.Coherence
	d.synthesis.start(&qmf.Band{})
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
