package stock

import (
	"github.com/zaf/g711"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/resample"
)

const narrowRate = 8000

// A law is one of G.711's two ways to put a sample in a byte.
type law struct {
	compress func(int16) uint8
	expand   func(uint8) int16
}

var (
	muLaw = law{g711.EncodeUlawFrame, g711.DecodeUlawFrame}
	aLaw  = law{g711.EncodeAlawFrame, g711.DecodeAlawFrame}
)

// A g711Coder codes in one direction, with the change of rate that it needs.
type g711Coder struct {
	law
	resampler *resample.Resampler
	in, out   []float32
	narrow    []int16
	repeater  repeater
}

func (l law) newEncoder() Encoder {
	return &g711Coder{law: l, resampler: must(resample.New(codec.SampleRate, narrowRate))}
}

func (l law) newDecoder() Decoder {
	return &g711Coder{law: l, resampler: must(resample.New(narrowRate, codec.SampleRate)), repeater: repeater{perMs: narrowRate / 1000}}
}

func (c *g711Coder) Encode(dst []byte, pcm []int16) ([]byte, error) {
	c.narrow = c.convert(c.narrow[:0], pcm)
	for _, sample := range c.narrow {
		dst = append(dst, c.compress(sample))
	}
	return dst, nil
}

func (c *g711Coder) Decode(dst []int16, payload []byte) ([]int16, error) {
	c.narrow = c.narrow[:0]
	for _, code := range payload {
		c.narrow = append(c.narrow, c.expand(code))
	}
	c.repeater.remember(c.narrow)
	return c.convert(dst, c.narrow), nil
}

func (c *g711Coder) Recover(dst []int16, samples int, _ []byte) []int16 {
	c.narrow = c.repeater.repeat(c.narrow[:0], samples*narrowRate/codec.SampleRate)
	return c.convert(dst, c.narrow)
}

func (c *g711Coder) convert(dst, pcm []int16) []int16 {
	c.in = resample.AppendFloat(c.in[:0], pcm)
	c.out = c.resampler.Process(c.out[:0], c.in)
	return resample.AppendPCM(dst, c.out)
}
