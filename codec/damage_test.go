package codec_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klms-voice/klms/codec"
)

func TestADamagedCoreIsMostlyNoticedAndThenConcealed(t *testing.T) {
	frames := encode(t, speech(1, 400), codec.EncoderOptions{})
	random := rand.New(rand.NewPCG(1, 2))
	decoder, pcm := codec.NewDecoder(), make([]int16, codec.FrameSamples)
	noticed := 0
	for i, frame := range frames {
		damaged := slices.Clone(frame)
		damaged[random.IntN(len(codec.Truncate(frame, codec.CoreLayers))/2+1)] ^= 1 << random.IntN(6)
		if codec.Check(damaged) != nil {
			noticed++
			told, misled := *decoder, *decoder
			want := make([]int16, codec.FrameSamples)
			if err := errors.Join(told.Conceal(want), misled.Decode(pcm, damaged)); !errors.Is(err, codec.ErrDamaged) || !slices.Equal(pcm, want) {
				t.Fatalf("frame %d was not concealed: %v", i, err)
			}
		}
		_ = decoder.Decode(pcm, frame)
	}
	if noticed < len(frames)*3/4 {
		t.Errorf("noticed %d of %d", noticed, len(frames))
	}
}

// FuzzDecoder feeds any bytes between good frames. They may sound like
// anything, but the stream must come back.
func FuzzDecoder(f *testing.F) {
	frames := encode(f, speech(2, 80), codec.EncoderOptions{})
	for _, frame := range slices.Concat(frames[20:24], encode(f, speech(2, 22), codec.EncoderOptions{Backward: true})[20:]) {
		f.Add(frame)
	}
	f.Add([]byte{0, 1, 2, 3, 4, 5, 6, 7, 8, 9})
	f.Add(slices.Repeat([]byte{0xFF}, 300))
	good := truncated(frames[50:], codec.SideLayers)
	want := level(decode(f, good)[20*codec.FrameSamples:])
	f.Fuzz(func(t *testing.T, data []byte) {
		decoder, pcm := codec.NewDecoder(), make([]int16, len(good)*codec.FrameSamples)
		for layers := range 4 {
			frame := codec.Truncate(data, layers*layers*2)
			if err := decoder.Decode(frameOf(pcm, 0), frame); !errors.Is(err, codec.Check(frame)) {
				t.Fatalf("Decode says %v and Check %v", err, codec.Check(frame))
			}
			_ = decoder.ConcealBefore(frameOf(pcm, 0), frame)
		}
		for i, frame := range good {
			_ = decoder.Decode(frameOf(pcm, i), frame)
		}
		if got := level(pcm[20*codec.FrameSamples:]); got < want-3 || got > want+12 {
			t.Fatalf("afterwards the level is %.1f dB, want %.1f", got, want)
		}
	})
}
