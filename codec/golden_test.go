package codec_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/codec/codectest"
)

var update = flag.Bool("update", false, "write new golden vectors, for a new bitstream")

func TestGoldenVectors(t *testing.T) {
	if *update {
		writeVectors(t)
		return
	}
	for _, v := range codectest.Vectors() {
		if got := codectest.Hash(decode(t, v.Frames)); got != v.SHA256 {
			t.Errorf("%s decodes to %x, want %x", v.Name, got, v.SHA256)
		}
	}
}

func writeVectors(t *testing.T) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 1))
	roughly := func(frames [][]byte) [][]byte {
		for i, frame := range frames {
			frames[i] = codec.Truncate(frame, 1+random.IntN(1+i%codec.MaxLayers))
			if random.IntN(10) == 0 || i%50 > 45 {
				frames[i] = nil
			}
		}
		return frames
	}
	var extremes []int16
	for _, signal := range hardSignals(8) {
		extremes = append(extremes, signal.pcm...)
	}
	paused := slices.Concat(speech(5, 30), make([]int16, 60*codec.FrameSamples), speech(6, 30))
	var lines []string
	for _, v := range []codectest.Vector{
		{Name: "all-layers", Frames: encode(t, speech(1, 60), codec.EncoderOptions{})},
		{Name: "core", Frames: truncated(encode(t, speech(2, 60), codec.EncoderOptions{}), codec.CoreLayers)},
		{Name: "cuts-and-losses", Frames: roughly(encode(t, speech(3, 150), codec.EncoderOptions{}))},
		{Name: "backward", Frames: roughly(encode(t, speech(4, 80), codec.EncoderOptions{Backward: true}))},
		{Name: "dtx", Frames: truncated(encode(t, withNoise(paused, 20), codec.EncoderOptions{DTX: true}), 4)},
		{Name: "extremes", Frames: encode(t, extremes, codec.EncoderOptions{})},
	} {
		lines = append(lines, v.Name, fmt.Sprintf("%x", codectest.Hash(decode(t, v.Frames))))
		for _, frame := range v.Frames {
			switch {
			case frame == nil:
				lines = append(lines, "lost")
			case len(frame) == 0:
				lines = append(lines, "pause")
			default:
				lines = append(lines, fmt.Sprintf("%x", frame))
			}
		}
		lines = append(lines, "")
	}
	if err := os.WriteFile("codectest/vectors.txt", []byte(strings.Join(lines, "\n")), 0o644); err != nil {
		t.Fatal(err)
	}
}
