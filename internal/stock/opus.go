package stock

import (
	"slices"

	"github.com/pion/opus"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/resample"
)

const (
	opusRate    = 48000
	opusBitrate = 40000
	// RFC 6716 bounds a frame's bytes, and a packet's audio at 120 ms.
	maxOpusBytes   = 1276
	maxOpusSamples = 6 * codec.FrameSamples
)

// An opusEncoder uses Opus's transform coder, which takes 48 kHz. At this rate it
// scores above pion's speech coder, for the same CPU.
type opusEncoder struct {
	encoder   *opus.Encoder
	resampler *resample.Resampler
	in, out   []float32
}

func newOpusEncoder() Encoder {
	return &opusEncoder{
		encoder:   must(opus.NewEncoder(opus.WithBitrate(opusBitrate), opus.WithVBR(true), opus.WithBandwidth(opus.BandwidthWideband))),
		resampler: must(resample.New(codec.SampleRate, opusRate)),
	}
}

func (e *opusEncoder) Encode(dst []byte, pcm []int16) ([]byte, error) {
	e.in = resample.AppendFloat(e.in[:0], pcm)
	e.out = e.resampler.Process(e.out[:0], e.in)
	dst = slices.Grow(dst, maxOpusBytes)
	n, err := e.encoder.EncodeFloat32(e.out, dst[len(dst):cap(dst)])
	return dst[:len(dst)+n], err
}

type opusDecoder struct{ decoder opus.Decoder }

func newOpusDecoder() Decoder {
	return &opusDecoder{must(opus.NewDecoderWithOutput(codec.SampleRate, 1))}
}

func (d *opusDecoder) Decode(dst []int16, payload []byte) ([]int16, error) {
	dst = slices.Grow(dst, maxOpusSamples)
	n, err := d.decoder.DecodeToInt16(payload, dst[len(dst):][:maxOpusSamples])
	return dst[:len(dst)+n], err
}

// Recover conceals whole frames, and takes the last from the next packet's FEC if it has any.
func (d *opusDecoder) Recover(dst []int16, samples int, next []byte) []int16 {
	for left := samples / codec.FrameSamples; left > 0; left-- {
		dst = slices.Grow(dst, codec.FrameSamples)
		frame := dst[len(dst):][:codec.FrameSamples]
		if (left > 1 || next == nil || d.decoder.DecodeFEC(next, frame) != nil) && d.decoder.DecodePLC(frame) != nil {
			break
		}
		dst = dst[:len(dst)+len(frame)]
	}
	return dst
}
