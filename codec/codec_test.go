package codec_test

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/dsp"
)

var modes = map[string]codec.EncoderOptions{"default": {}, "backward": {Backward: true}}

func TestEachLayerBringsTheOutputCloser(t *testing.T) {
	pcm := speech(1, 200)
	for name, options := range modes {
		frames := encode(t, pcm, options)
		var ratios []float64
		for layers := codec.SideLayers; layers <= codec.MaxLayers; layers++ {
			ratios = append(ratios, snr(pcm, decode(t, truncated(frames, layers))[codec.Delay:]))
		}
		if !slices.IsSorted(ratios) || ratios[len(ratios)-1] < ratios[0]+10 {
			t.Errorf("%s: SNR by layer is %.1f", name, ratios)
		}
	}
}

func TestDelayIsAsStated(t *testing.T) {
	pcm := speech(2, 100)
	output := decode(t, encode(t, pcm, codec.EncoderOptions{}))
	for _, off := range []int{-1, 1} {
		if at, beside := snr(pcm, output[codec.Delay:]), snr(pcm, output[codec.Delay+off:]); at < beside+6 {
			t.Errorf("SNR is %.1f dB at Delay and %.1f dB at Delay%+d", at, beside, off)
		}
	}
	if total := codec.FrameDuration + codec.Delay*time.Second/codec.SampleRate; total > 26500*time.Microsecond {
		t.Errorf("the algorithmic delay is %v", total)
	}
}

func TestAFrameDecodesFromAnyPrefixThatHoldsItsCore(t *testing.T) {
	decoder, pcm := codec.NewDecoder(), make([]int16, codec.FrameSamples)
	for i, frame := range encode(t, speech(3, 40), codec.EncoderOptions{}) {
		core := len(codec.Truncate(frame, codec.CoreLayers))
		for size := 1; size <= len(frame); size++ {
			if err := decoder.Decode(pcm, frame[:size]); errors.Is(err, codec.ErrDamaged) != (size < core) {
				t.Fatalf("frame %d with a core of %d bytes, cut to %d: %v", i, core, size, err)
			}
		}
		for layers := 1; layers <= codec.MaxLayers; layers++ {
			cut := codec.Truncate(frame, layers)
			if got := codec.Layers(cut); got < layers || !bytes.Equal(codec.Truncate(frame, got), cut) {
				t.Fatalf("frame %d cut to %d layers reports %d", i, layers, got)
			}
		}
	}
}

func TestACutNeverHarmsALaterFrame(t *testing.T) {
	for name, options := range modes {
		frames := encode(t, speech(4, 200), options)
		random, cut := rand.New(rand.NewPCG(4, 4)), slices.Clone(frames)
		for i := range cut {
			if i%4 < 2 {
				cut[i] = codec.Truncate(cut[i], 1+random.IntN(3))
			}
		}
		want, got := decode(t, frames), decode(t, cut)
		for i := 2; i < len(frames); i += 4 {
			// The filters' memory is all that is left of the frame before.
			from, to := i*codec.FrameSamples+codec.Delay, (i+2)*codec.FrameSamples
			if !slices.Equal(want[from:to], got[from:to]) {
				t.Fatalf("%s: frames %d and %d changed", name, i, i+1)
			}
		}
	}
}

func TestADecoderRecoversFromLossAndFromJoiningLate(t *testing.T) {
	frames := truncated(encode(t, speech(5, 600), codec.EncoderOptions{}), 5)
	want := decode(t, frames)
	for name, before := range map[string]int{"loss": 5, "late join": 0} {
		var trials, recovered int
		for at := 10; at+12 < len(frames); at += 7 {
			got := decode(t, slices.Concat(frames[at-before:at], [][]byte{nil}, frames[at+1:at+12]))
			trials++
			if snr(frameOf(want, at+11), frameOf(got, before+11)) >= 20 {
				recovered++
			}
		}
		if recovered*10 < trials*9 {
			t.Errorf("%s: recovered in %d of %d trials", name, recovered, trials)
		}
	}
}

func TestALostBackwardStreamStaysAtItsVolume(t *testing.T) {
	pcm := speech(6, 500)
	frames := encode(t, pcm, codec.EncoderOptions{Backward: true})
	for i := 3; i < len(frames); i += 11 {
		frames[i] = nil
	}
	if got, want := level(decode(t, frames)), level(pcm); got > want+2 {
		t.Errorf("the output is at %.1f dB and the input at %.1f", got, want)
	}
}

func TestTheModeCanChangeInACall(t *testing.T) {
	pcm, encoder := speech(7, 200), codec.NewEncoder(codec.EncoderOptions{})
	var frames [][]byte
	for i := range 200 {
		backward := i/25%2 == 1
		encoder.SetOptions(codec.EncoderOptions{Backward: backward})
		frame, _ := encoder.Encode(nil, frameOf(pcm, i))
		if frames = append(frames, frame); codec.IsBackward(frame) != backward {
			t.Fatalf("frame %d is not in the mode asked for", i)
		}
	}
	if got := snr(pcm, decode(t, frames)[codec.Delay:]); got < 18 {
		t.Errorf("SNR is %.1f dB", got)
	}
}

func TestConcealmentContinuesAVowelAndThenFades(t *testing.T) {
	vowel := generate(50, func(t float64) float64 { return 8000 * (math.Mod(t*160, 1) - 0.5) })
	frames := encode(t, vowel, codec.EncoderOptions{})
	clear(frames[20:])
	output := decode(t, frames)[codec.Delay:]
	if got := snr(frameOf(vowel, 20), frameOf(output, 20)); got < 6 {
		t.Errorf("the first lost frame has an SNR of %.1f dB", got)
	}
	if got := level(frameOf(output, 45)); got > 0 {
		t.Errorf("after half a second the level is still %.1f dB", got)
	}
}

func TestHighBandFollowsWhatArrived(t *testing.T) {
	hiss := encode(t, withNoise(make([]int16, 10*codec.FrameSamples), 1000), codec.EncoderOptions{})
	for _, c := range []struct {
		layers int
		abwe   bool
		want   codec.HighBand
	}{
		{codec.CoreLayers, false, codec.HighBandOff},
		{codec.CoreLayers, true, codec.HighBandEstimated},
		{codec.SideLayers, false, codec.HighBandParametric},
		{codec.MaxLayers, true, codec.HighBandWaveform},
	} {
		decoder := codec.NewDecoder()
		decoder.SetABWE(c.abwe)
		if err := decoder.Decode(make([]int16, codec.FrameSamples), codec.Truncate(hiss[9], c.layers)); err != nil || decoder.HighBand() != c.want {
			t.Errorf("%+v: got %v, %v", c, decoder.HighBand(), err)
		}
	}
}

func TestNarrowbandInputGetsAHighBand(t *testing.T) {
	wide := dsp.Floats(speech(11, 200))
	narrow := dsp.PCM(dsp.FromLowBand(dsp.LowBand(wide, 3400)))
	highBand := func(options codec.EncoderOptions) float64 {
		output := decode(t, encode(t, narrow, options))[codec.Delay:]
		if got := snr(narrow, output); got < 10 {
			t.Errorf("%+v: SNR is %.1f dB", options, got)
		}
		return dsp.Decibels(dsp.Energy(dsp.HighBand(dsp.Floats(output))) / dsp.Energy(dsp.HighBand(wide)))
	}
	if without, with := highBand(codec.EncoderOptions{}), highBand(codec.EncoderOptions{Narrowband: true}); with < without+15 || with > 3 {
		t.Errorf("against the talker's own, the high band is at %.1f dB, and %.1f without the option", with, without)
	}
}

func TestHardSignalsLeaveNoTrace(t *testing.T) {
	const hard, settle, after = 150, 250, 150
	voice := speech(8, settle+after)
	tail := voice[settle*codec.FrameSamples:]
	for name, options := range modes {
		usual := snr(tail, decode(t, encode(t, voice, options))[settle*codec.FrameSamples+codec.Delay:])
		for _, s := range hardSignals(hard) {
			frames := encode(t, slices.Concat(s.pcm, voice), options)
			output := decode(t, frames)[codec.Delay:]
			if got, want := level(output[:len(s.pcm)]), level(s.pcm); math.Abs(max(got, 0)-max(want, 0)) > 1.5 {
				t.Errorf("%s, %s: the level is %.1f dB, want %.1f", name, s.name, got, want)
			}
			if got := snr(tail, output[(hard+settle)*codec.FrameSamples:]); got < usual-4 {
				t.Errorf("%s, after %s: SNR is %.1f dB, against %.1f", name, s.name, got, usual)
			}
			if kbps := meanBytes(truncated(frames[hard/2:hard], codec.CoreLayers)) * 0.4; kbps > 14 {
				t.Errorf("%s, %s: the core takes %.1f kbit/s", name, s.name, kbps)
			}
		}
	}
}

func TestResetStartsAfresh(t *testing.T) {
	pcm := speech(9, 30)
	frames := encode(t, pcm, codec.EncoderOptions{})
	want, got := decode(t, frames), make([]int16, codec.FrameSamples)
	encoder, decoder := codec.NewEncoder(codec.EncoderOptions{}), codec.NewDecoder()
	for range 2 {
		for i := range frames {
			frame, _ := encoder.Encode(nil, frameOf(pcm, i))
			if err := decoder.Decode(got, frame); err != nil || !bytes.Equal(frame, frames[i]) || !slices.Equal(got, frameOf(want, i)) {
				t.Fatalf("frame %d differs: %v", i, err)
			}
		}
		encoder.Reset()
		decoder.Reset()
	}
}

func TestTheWrongFrameSizeIsRefused(t *testing.T) {
	short := make([]int16, codec.FrameSamples-1)
	_, err := codec.NewEncoder(codec.EncoderOptions{}).Encode(nil, short)
	if !errors.Is(err, codec.ErrFrameSize) || !errors.Is(codec.NewDecoder().Conceal(short), codec.ErrFrameSize) {
		t.Error("a short buffer was accepted")
	}
}

func TestNothingIsAllocatedPerFrame(t *testing.T) {
	pcm := slices.Concat(speech(10, 100), make([]int16, 50*codec.FrameSamples))
	for name, options := range map[string]codec.EncoderOptions{"DTX": {DTX: true, Narrowband: true}, "backward": {Backward: true}} {
		encoder, decoder := codec.NewEncoder(options), codec.NewDecoder()
		buffer, output := make([]byte, 0, codec.MaxFrameBytes), make([]int16, codec.FrameSamples)
		var cutter codec.Cutter
		// The count takes in the whole process, so it is averaged over enough runs to round strays away.
		if allocations := testing.AllocsPerRun(10, func() {
			for i := range 150 {
				frame, _ := encoder.Encode(buffer, frameOf(pcm, i))
				_ = decoder.Decode(output, cutter.Cut(codec.Truncate(frame, 1+i%codec.MaxLayers), 100))
				if i%9 == 0 {
					_ = decoder.Conceal(output)
					_ = decoder.ConcealBefore(output, frame)
					_ = codec.Check(frame)
				}
			}
		}); allocations != 0 {
			t.Errorf("%s: %v allocations", name, allocations)
		}
	}
}
