package codec_test

import (
	"math"
	"slices"
	"testing"

	"github.com/klms-voice/klms/codec"
)

func TestDTXSendsLittleInAPauseAndKeepsItsNoise(t *testing.T) {
	const talk, pause = 100, 400
	for _, noise := range []float64{0, 10, 100, 400} {
		pcm := withNoise(slices.Concat(speech(1, talk), make([]int16, pause*codec.FrameSamples), speech(2, talk)), noise)
		frames := encode(t, pcm, codec.EncoderOptions{DTX: true})
		for i := talk + 150; i < talk+pause; i += 20 {
			sent := slices.DeleteFunc(slices.Clone(frames[i-20:i]), func(frame []byte) bool { return len(frame) == 0 })
			if len(sent) != 1 || !codec.IsSilence(sent[0]) || len(sent[0]) > 16 {
				t.Fatalf("noise %v: the 400 ms before frame %d send %x", noise, i, sent)
			}
		}
		output := decode(t, frames)[codec.Delay:]
		from, to := (talk+150)*codec.FrameSamples, (talk+pause-1)*codec.FrameSamples
		if got, want := level(output[from:to]), level(pcm[from:to]); math.Abs(max(got, 0)-max(want, 0)) > 2 {
			t.Errorf("noise %v: comfort noise is at %.1f dB, want %.1f", noise, got, want)
		}
		without := snr(pcm[to:], decode(t, encode(t, pcm, codec.EncoderOptions{}))[codec.Delay+to:])
		if got := snr(pcm[to:], output[to:]); got < min(without-3, 12) {
			t.Errorf("noise %v: speech comes back with an SNR of %.1f dB, against %.1f without DTX", noise, got, without)
		}
	}
}

func TestDTXPassesAHeldNote(t *testing.T) {
	note := generate(300, func(t float64) float64 { return 1000 * math.Sin(2*math.Pi*440*t) })
	if slices.ContainsFunc(encode(t, note, codec.EncoderOptions{DTX: true}), codec.IsSilence) {
		t.Error("a steady tone was taken for background")
	}
}
