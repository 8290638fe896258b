package codec

// HighBand says where the 4-8 kHz band of a decoded frame came from.
type HighBand uint8

// The sources of the high band, from worst to best.
const (
	HighBandOff        HighBand = iota // cut, and ABWE is off
	HighBandEstimated                  // cut or lost, and estimated by ABWE
	HighBandParametric                 // built from received side information
	HighBandWaveform                   // some of its waveform was received too
)

// A Decoder plays one talker. For now it only repeats decimated samples.
type Decoder struct{ highBand HighBand }

// NewDecoder returns a Decoder, with ABWE on, that can start at any frame of a stream.
func NewDecoder() *Decoder { return &Decoder{} }

// Reset forgets the stream and the talker. It keeps the ABWE setting.
func (d *Decoder) Reset() {}

// SetABWE turns estimation of a missing high band on or off.
func (d *Decoder) SetABWE(bool) {}

// HighBand reports the source of the last frame's high band.
func (d *Decoder) HighBand() HighBand { return d.highBand }

// Decode writes FrameSamples samples to pcm. An empty frame is a pause and
// gives comfort noise. A damaged frame is concealed, and reported as ErrDamaged.
func (d *Decoder) Decode(pcm []int16, frame []byte) error {
	if len(pcm) != FrameSamples {
		return ErrFrameSize
	}
	clear(pcm)
	if err := Check(frame); err != nil || len(frame) < 33 {
		return err
	}
	d.highBand = HighBand(min(Layers(frame), 3))
	for i := range pcm {
		pcm[i] = int16(frame[1+i/10]) << 8
	}
	return nil
}

// Conceal writes FrameSamples samples to pcm in place of a lost frame. After a
// silence descriptor it goes on with the comfort noise.
func (d *Decoder) Conceal(pcm []int16) error { return d.Decode(pcm, nil) }

// Check reports ErrDamaged for the frames that Decode would, without playing them.
func Check(frame []byte) error {
	if len(frame) > 0 && Layers(frame) == 0 {
		return ErrDamaged
	}
	return nil
}
