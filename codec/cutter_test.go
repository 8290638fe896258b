package codec_test

import (
	"math"
	"testing"

	"github.com/klms-voice/klms/codec"
)

func TestCutterHoldsTheMeanAsItChanges(t *testing.T) {
	frames := encode(t, speech(1, 1500), codec.EncoderOptions{})
	core, whole := meanBytes(truncated(frames, codec.CoreLayers)), meanBytes(frames)
	var cutter codec.Cutter
	for _, mean := range []float64{60, 0, 1000, 39, 100, 45, 80} {
		cut := make([][]byte, len(frames))
		for i, frame := range frames {
			cut[i] = cutter.Cut(frame, float32(mean))
		}
		if got, want := meanBytes(cut), min(max(mean, core), whole); math.Abs(got-want) > 0.02*want {
			t.Errorf("asked for %v bytes, got %.1f, want %.1f", mean, got, want)
		}
	}
}

func TestCutterKeepsTheSideInformationWhileItFits(t *testing.T) {
	frames := encode(t, speech(2, 1000), codec.EncoderOptions{})
	mean := float32(meanBytes(truncated(frames, codec.SideLayers))) + 0.5
	var cutter codec.Cutter
	for i, frame := range frames {
		if codec.Layers(cutter.Cut(frame, mean)) < codec.SideLayers {
			t.Fatalf("frame %d lost its side information", i)
		}
	}
}
