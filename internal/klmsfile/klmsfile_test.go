package klmsfile

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/testsignal"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func saved(tb testing.TB, s Stream) []byte {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "test.klms")
	if err := s.Save(path); err != nil {
		tb.Fatal(err)
	}
	return must(os.ReadFile(path))
}

func speech(d time.Duration, options codec.EncoderOptions) Stream {
	return must(EncodePCM(testsignal.Speech(1, d), options))
}

func check(file []byte) error {
	s, err := Read(bytes.NewReader(file), "test.klms")
	if err == nil {
		_, err = s.Info()
	}
	return err
}

func damageIn(t *testing.T, file []byte) *DamageError {
	t.Helper()
	err := check(file)
	damage, ok := errors.AsType[*DamageError](err)
	if !ok || !strings.HasPrefix(err.Error(), "test.klms: ") {
		t.Fatalf("got %v, want damage with the file's name", err)
	}
	return damage
}

func TestFileKeepsFramesOptionsAndLength(t *testing.T) {
	options := codec.EncoderOptions{DTX: true, Backward: true}
	edge := codec.FrameSamples - codec.Delay
	for _, samples := range []int{0, 1, edge, edge + 1, codec.FrameSamples, 50001} {
		original := must(EncodePCM(testsignal.Speech(1, 4*time.Second)[:samples], options))
		file := saved(t, original)
		s := must(Read(bytes.NewReader(file), "test.klms"))
		if s.Options != options || !slices.EqualFunc(must(s.Frames()), must(original.Frames()), bytes.Equal) {
			t.Errorf("%d samples: the stream changed", samples)
		}
		if got := len(must(s.DecodePCM(true))); got != samples {
			t.Errorf("%d samples decode to %d", samples, got)
		}
	}
}

func TestDecodeRemovesTheDelay(t *testing.T) {
	s := speech(time.Second, codec.EncoderOptions{})
	decoder, pcm := codec.NewDecoder(), make([]int16, codec.FrameSamples)
	var delayed []int16
	for _, frame := range must(s.Frames()) {
		if err := decoder.Decode(pcm, frame); err != nil {
			t.Fatal(err)
		}
		delayed = append(delayed, pcm...)
	}
	if !slices.Equal(must(s.DecodePCM(true)), delayed[codec.Delay:][:s.Samples]) {
		t.Error("the output is not the decoder's, less its delay")
	}
}

func TestCutLandsJustUnderTheRate(t *testing.T) {
	for _, dtx := range []bool{false, true} {
		s := speech(6*time.Second, codec.EncoderOptions{DTX: dtx})
		core, whole := must(s.Truncate(codec.CoreLayers).Kbps()), must(s.Kbps())
		for _, kbps := range []float64{0, core - 1, core + 1, 20, 24, 32, whole - 1, whole, 1000} {
			got, want := must(must(s.Cut(kbps)).Kbps()), min(max(kbps, core), whole)
			if got > want || got < want-0.25 {
				t.Errorf("DTX %v: a cut to %.2f kbit/s gives %.2f, want %.2f", dtx, kbps, got, want)
			}
		}
	}
}

func TestAChangedByteIsLocatedExactly(t *testing.T) {
	file := saved(t, speech(400*time.Millisecond, codec.EncoderOptions{}))
	random := rand.New(rand.NewPCG(1, 1))
	for offset := len(magic) + 2; offset < len(file); offset += 1 + random.IntN(5) { // after the versions
		changed := slices.Clone(file)
		changed[offset] ^= byte(1 + random.IntN(255))
		want := [2]int64{int64(offset), int64(offset)}
		if offset < headerBytes {
			want = [2]int64{0, headerBytes - 1}
		}
		if damage := damageIn(t, changed); want != [2]int64{damage.First, damage.Last} {
			t.Fatalf("byte %d: %v", offset, damage)
		}
	}
}

func TestWideDamageIsLocatedToAnEighth(t *testing.T) {
	file := saved(t, speech(3*time.Second, codec.EncoderOptions{}))
	for offset := headerBytes; offset < len(file)/2; offset += 397 {
		noise := make([]byte, 40)
		for i := range noise {
			noise[i] = ^file[offset+i]
		}
		for name, changed := range map[string][]byte{
			"overwritten": slices.Concat(file[:offset], noise, file[offset+len(noise):]),
			"inserted":    slices.Concat(file[:offset], noise, file[offset:]),
			"dropped":     slices.Concat(file[:offset], noise[:1], file[offset+len(noise):]),
		} {
			damage := damageIn(t, changed)
			if damage.First > int64(offset) || damage.Last < int64(offset) || damage.Last-damage.First > int64(len(file)/8) {
				t.Errorf("%s at %d of %d: %v", name, offset, len(file), damage)
			}
		}
	}
}

func TestAWrongLengthIsLocatedExactly(t *testing.T) {
	file := saved(t, speech(100*time.Millisecond, codec.EncoderOptions{}))
	for size := range file {
		if damage := damageIn(t, file[:size]); damage.First != int64(size) || !strings.Contains(damage.Reason, "cut short") {
			t.Fatalf("cut to %d: %v", size, damage)
		}
	}
	if damage := damageIn(t, append(slices.Clone(file), 0)); damage.First != int64(len(file)) {
		t.Errorf("junk after %d: %v", len(file), damage)
	}
}

func TestAnInvalidFrameIsFoundUnderAGoodChecksum(t *testing.T) {
	s := speech(100*time.Millisecond, codec.EncoderOptions{})
	frames := must(s.Frames())
	frames[1] = frames[1][:2]
	if damage := damageIn(t, saved(t, FromFrames(frames, s.Samples))); damage.First != int64(headerBytes+1+len(frames[0])) {
		t.Error(damage)
	}
}

// FuzzRead seals the body in a valid header too, or the fuzzer would never pass the checksums.
func FuzzRead(f *testing.F) {
	file := saved(f, speech(60*time.Millisecond, codec.EncoderOptions{}))
	f.Add(file, uint16(0))
	f.Add(file[headerBytes:], uint16(960))
	f.Fuzz(func(t *testing.T, data []byte, samples uint16) {
		_ = check(data)
		body := newDigest(0)
		must(io.Copy(body, bytes.NewReader(data)))
		sealed := append(must(marshalHeader(int64(samples), codec.EncoderOptions{}, body)), data...)
		s := must(Read(bytes.NewReader(sealed), "test.klms"))
		pcm, err := s.DecodePCM(true)
		if (err == nil) != (check(sealed) == nil) || err == nil && len(pcm) != int(samples) {
			t.Fatalf("decoding gives %d of %d samples and %v, checking gives %v", len(pcm), samples, err, check(sealed))
		}
		if cut, cutErr := s.Cut(16); err == nil && (cutErr != nil || len(must(cut.DecodePCM(true))) != len(pcm)) {
			t.Fatal("a good file cannot be cut:", cutErr)
		}
	})
}
