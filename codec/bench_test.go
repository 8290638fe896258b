package codec_test

import (
	"fmt"
	"testing"

	"github.com/klms-voice/klms/codec"
)

func BenchmarkEncode(b *testing.B) {
	pcm := speech(1, 500)
	encoder, buffer := codec.NewEncoder(codec.EncoderOptions{}), make([]byte, 0, codec.MaxFrameBytes)
	for i := 0; b.Loop(); i++ {
		_, _ = encoder.Encode(buffer, frameOf(pcm, i%500))
	}
}

func BenchmarkDecode(b *testing.B) {
	frames := encode(b, speech(1, 500), codec.EncoderOptions{})
	for _, layers := range []int{codec.CoreLayers, codec.SideLayers, 9, codec.MaxLayers} {
		b.Run(fmt.Sprint("layers=", layers), func(b *testing.B) {
			decoder, pcm := codec.NewDecoder(), make([]int16, codec.FrameSamples)
			for i := 0; b.Loop(); i++ {
				_ = decoder.Decode(pcm, codec.Truncate(frames[i%len(frames)], layers))
			}
		})
	}
}

func BenchmarkTruncate(b *testing.B) {
	frames := encode(b, speech(1, 512), codec.EncoderOptions{})
	for i := 0; b.Loop(); i++ {
		codec.Truncate(frames[i%512], i%codec.MaxLayers)
	}
}

func BenchmarkCutter(b *testing.B) {
	frames := encode(b, speech(1, 512), codec.EncoderOptions{})
	var cutter codec.Cutter
	for i := 0; b.Loop(); i++ {
		cutter.Cut(frames[i%512], 60)
	}
}
