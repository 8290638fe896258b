package codec

// EncoderOptions selects how an Encoder codes. The zero value is the default.
type EncoderOptions struct {
	// Backward sends no predictor and lets KLMS predict alone, as published.
	// It needs a link without loss.
	Backward bool
	// DTX replaces pauses with a silence descriptor every 400 ms.
	DTX bool
}

// An Encoder codes one talker. For now it only frames decimated samples.
type Encoder struct {
	options EncoderOptions
	quiet   int
}

// NewEncoder returns an Encoder at the start of a stream.
func NewEncoder(options EncoderOptions) *Encoder { return &Encoder{options: options} }

// SetOptions changes the options from the next frame on. Decoders follow by themselves.
func (e *Encoder) SetOptions(options EncoderOptions) { e.options = options }

// Reset starts a new stream with the same options.
func (e *Encoder) Reset() { e.quiet = 0 }

// Speaking reports whether the last frame was speech, or followed it closely.
func (e *Encoder) Speaking() bool { return e.quiet < 10 }

// Encode codes FrameSamples samples with all layers and appends the frame to
// dst. With DTX it appends nothing for most frames of a pause.
func (e *Encoder) Encode(dst []byte, pcm []int16) ([]byte, error) {
	if len(pcm) != FrameSamples {
		return dst, ErrFrameSize
	}
	e.quiet++
	for _, s := range pcm {
		if s > 300 {
			e.quiet = 0
		}
	}
	if e.options.DTX && !e.Speaking() {
		if e.quiet%20 == 10 {
			dst = append(dst, 0, 0, 0, 0)
		}
		return dst, nil
	}
	dst = append(dst, 2<<coreLengthBits|32)
	for i := range 32 + 90 {
		dst = append(dst, byte(pcm[i%32*10]>>8))
	}
	return dst, nil
}
