package audiofile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mewkiz/flac"
	"github.com/mewkiz/flac/frame"
	"github.com/mewkiz/flac/meta"
	"github.com/zaf/g711"

	"github.com/klms-voice/klms/internal/dsp"
)

// sound is a fifth of a second of two tones that fade in and out.
func sound(rate int) []float64 {
	x := make([]float64, rate/5)
	for i := range x {
		t := float64(i) / float64(rate)
		x[i] = math.Sin(5*math.Pi*t) * (0.4*math.Sin(2*math.Pi*440*t) + 0.2*math.Sin(2*math.Pi*3000*t))
	}
	return x
}

func pack(values ...any) []byte {
	var b []byte
	for _, v := range values {
		b, _ = binary.Append(b, le, v)
	}
	return b
}

func chunk(id string, body []byte) []byte {
	return slices.Concat([]byte(id), pack(uint32(len(body))), body, make([]byte, len(body)%2))
}

func riff(chunks ...[]byte) []byte {
	return chunk("RIFF", append([]byte("WAVE"), slices.Concat(chunks...)...))
}

type layout struct{ tag, bits, channels, rate int }

var plain = layout{tagInteger, 16, 1, 16000}

func (l layout) format() []byte {
	block := l.channels * l.bits / 8
	return pack(uint16(l.tag), uint16(l.channels), uint32(l.rate), uint32(l.rate*block), uint16(block), uint16(l.bits))
}

func (l layout) extensible() []byte {
	tag := l.tag
	l.tag = tagExtensible
	return append(l.format(), pack(uint16(22), uint16(l.bits), uint32(3), uint16(tag), [14]byte{})...)
}

func (l layout) data() []byte {
	var b []byte
	for _, x := range sound(l.rate) {
		var sample []byte
		switch {
		case l.tag == tagALaw:
			sample = pack(g711.EncodeAlawFrame(int16(x * 32768)))
		case l.tag == tagMuLaw:
			sample = pack(g711.EncodeUlawFrame(int16(x * 32768)))
		case l.tag == tagFloat && l.bits == 32:
			sample = pack(float32(x))
		case l.tag == tagFloat:
			sample = pack(x)
		case l.bits == 8:
			sample = pack(uint8(math.Round(128 + 128*x)))
		default:
			sample = pack(int32(math.Round(math.Ldexp(x, l.bits-1))))[:l.bits/8]
		}
		b = append(b, bytes.Repeat(sample, l.channels)...)
	}
	return b
}

func (l layout) wav() []byte { return riff(chunk("fmt ", l.format()), chunk("data", l.data())) }

func (l layout) flac(tb testing.TB) []byte {
	tb.Helper()
	x := sound(l.rate)
	var file bytes.Buffer
	encoder, err := flac.NewEncoder(&file, &meta.StreamInfo{
		BlockSizeMin: 16, BlockSizeMax: 4096, SampleRate: uint32(l.rate),
		NChannels: uint8(l.channels), BitsPerSample: uint8(l.bits), NSamples: uint64(len(x)),
	})
	if err != nil {
		tb.Fatal(err)
	}
	for block := range slices.Chunk(x, 1024) {
		channel := &frame.Subframe{SubHeader: frame.SubHeader{Pred: frame.PredVerbatim}, NSamples: len(block)}
		for _, s := range block {
			channel.Samples = append(channel.Samples, int32(math.Round(math.Ldexp(s, l.bits-1))))
		}
		if err := encoder.WriteFrame(&frame.Frame{
			Header: frame.Header{
				BlockSize: uint16(len(block)), SampleRate: uint32(l.rate),
				Channels: frame.Channels(l.channels - 1), BitsPerSample: uint8(l.bits),
			},
			Subframes: slices.Repeat([]*frame.Subframe{channel}, l.channels),
		}); err != nil {
			tb.Fatal(err)
		}
	}
	return file.Bytes()
}

func withSizes(wav []byte, size uint32) []byte {
	return slices.Concat(wav[:4], pack(size), wav[8:40], pack(size), wav[44:])
}

func decode(file []byte) ([]int16, error) {
	r, err := NewReader(bytes.NewReader(file), "test.wav")
	if err != nil {
		return nil, err
	}
	return r.readAll()
}

func TestEveryFormGivesTheSameAudio(t *testing.T) {
	format, data := chunk("fmt ", plain.format()), chunk("data", plain.data())
	studio, odd := layout{tagInteger, 24, 2, 44100}, chunk("iXML", []byte("odd"))
	float := layout{tagFloat, 32, 6, 48000}
	id3 := []byte("ID3\x04\x00\x00\x00\x00\x00\x02ab")
	want := sound(SampleRate)
	for i := range want {
		want[i] *= 32768
	}
	for name, c := range map[string]struct {
		file []byte
		snr  float64
	}{
		"plain":              {plain.wav(), 85},
		"chunks around":      {riff(chunk("JUNK", make([]byte, 99999)), format, odd, data, chunk("LIST", []byte("INFO"))), 85},
		"missing pad":        {riff(format, odd[:len(odd)-1], data), 85},
		"streamed, 0":        {withSizes(plain.wav(), 0), 85},
		"streamed, 2 GiB":    {withSizes(plain.wav(), 0x7FFFF000), 85},
		"streamed, 4 GiB":    {withSizes(plain.wav(), math.MaxUint32), 85},
		"RF64":               {slices.Concat([]byte("RF64\xff\xff\xff\xffWAVE"), chunk("ds64", pack(uint64(0), uint64(6400), [12]byte{})), format, []byte("data\xff\xff\xff\xff"), plain.data(), odd), 85},
		"extensible":         {riff(chunk("fmt ", studio.extensible()), chunk("data", studio.data())), 65},
		"extensible float":   {riff(chunk("fmt ", float.extensible()), chunk("data", float.data())), 65},
		"8 bits":             {layout{tagInteger, 8, 1, 22050}.wav(), 38},
		"32 bits":            {layout{tagInteger, 32, 1, 192000}.wav(), 65},
		"double":             {layout{tagFloat, 64, 2, 11025}.wav(), 65},
		"A-law":              {layout{tagALaw, 8, 1, 8000}.wav(), 35},
		"µ-law":              {layout{tagMuLaw, 8, 1, 8000}.wav(), 35},
		"FLAC":               {plain.flac(t), 85},
		"FLAC, studio":       {studio.flac(t), 65},
		"two tags, a footer": {slices.Concat(id3, []byte("ID3\x04\x00\x10\x00\x00\x01\x00"), make([]byte, 128+10), plain.flac(t)), 85},
		"WAV, tagged":        {slices.Concat(id3, plain.wav()), 85},
		"FLAC, tagged":       {slices.Concat(id3, plain.flac(t), []byte("TAG")), 85},
	} {
		got, err := decode(c.file)
		if err != nil || len(got) != len(want) {
			t.Errorf("%s: %d of %d samples: %v", name, len(got), len(want), err)
		} else if snr := dsp.SNR(want, dsp.Floats(got)); snr < c.snr {
			t.Errorf("%s: SNR %.1f dB", name, snr)
		}
	}
}

func TestBadFilesAreExplained(t *testing.T) {
	data, coded := chunk("data", plain.data()), plain.flac(t)
	withFormat := func(l layout) []byte { return riff(chunk("fmt ", l.format()), data) }
	for want, file := range map[string][]byte{
		"is empty":             nil,
		"not a WAV or FLAC":    []byte("OggS and so on"),
		"convert it":           []byte("ID3\x04\x00\x00\x00\x00\x00\x00\xff\xf3 an MP3"),
		"before its audio":     plain.wav()[:30],
		"promises 3000000044":  withSizes(plain.wav(), 3e9),
		"no format chunk":      riff(data),
		"ends at offset 999":   plain.wav()[:999],
		"0 channels":           withFormat(layout{tagInteger, 16, 0, 16000}),
		"sample rate 0 Hz":     withFormat(layout{tagInteger, 16, 1, 0}),
		"format 0x0011":        withFormat(layout{0x11, 4, 1, 8000}),
		"offset 48 is NaN":     riff(chunk("fmt ", layout{tagFloat, 32, 1, 8000}.format()), chunk("data", pack(float32(0), float32(math.NaN())))),
		"cut short at 0.06 s":  coded[:len(coded)/2],
		"or cut short at 0.00": coded[:42],
	} {
		if _, err := decode(file); err == nil || !strings.HasPrefix(err.Error(), "test.wav: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	for _, pcm := range [][]int16{nil, {-32768, -1, 0, 32767}} {
		path := filepath.Join(t.TempDir(), "out.wav")
		if err := WriteAll(path, pcm); err != nil {
			t.Fatal(err)
		}
		if got, err := ReadAll(path); err != nil || !slices.Equal(got, pcm) {
			t.Errorf("got %v, %v; want %v", got, err, pcm)
		}
	}
}

func FuzzWAV(f *testing.F) {
	for _, l := range []layout{plain, {tagFloat, 32, 2, 44100}, {tagMuLaw, 8, 1, 8000}} {
		f.Add(riff(chunk("fmt ", l.extensible()), chunk("odd ", []byte{1}), chunk("data", l.data()[:64]))[4:])
	}
	f.Fuzz(func(t *testing.T, rest []byte) {
		r, err := NewReader(bytes.NewReader(append([]byte("RIFF"), rest...)), "test.wav")
		if err != nil {
			return
		}
		if pcm, err := r.readAll(); err == nil && r.Samples() > 0 && int64(len(pcm)) != r.Samples() {
			t.Errorf("%d samples, where %d were promised", len(pcm), r.Samples())
		}
	})
}

func FuzzFLAC(f *testing.F) {
	f.Add(layout{tagInteger, 8, 2, 4000}.flac(f)[4:])
	f.Fuzz(func(t *testing.T, rest []byte) {
		r, err := NewReader(bytes.NewReader(append([]byte("fLaC"), rest...)), "test.flac")
		if err == nil {
			_, err = r.Read(make([]int16, SampleRate))
		}
		if err != nil && !errors.Is(err, io.EOF) && !strings.HasPrefix(err.Error(), "test.flac: ") {
			t.Error(err)
		}
	})
}
