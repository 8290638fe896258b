package audiofile

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/zaf/g711"
)

// Format tags of the fmt chunk.
const (
	tagInteger    = 1
	tagFloat      = 3
	tagALaw       = 6
	tagMuLaw      = 7
	tagExtensible = 0xFFFE
)

const (
	maxChannels = 256
	// loudestFloat is 60 dB over full scale. Beyond it the samples are not audio.
	loudestFloat = 1000
)

var le = binary.LittleEndian

// wavSource parses RIFF itself: the WAV libraries for Go each misread some of
// extensible headers, G.711, float samples and streamed sizes.
type wavSource struct {
	in     *bufio.Reader
	offset int64

	rate, channels, sampleBytes int
	decode                      func([]byte) float64

	end      int64 // offset after the last sample
	streamed bool  // the audio lasts as long as the file
	raw      []byte
}

func openWAV(in *bufio.Reader) (source, error) {
	w := &wavSource{in: in}
	if err := w.findData(); err != nil {
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = fmt.Errorf("WAV file ends at offset %d, before its audio", w.offset)
		}
		return source{}, err
	}
	w.raw = make([]byte, 1024*w.channels*w.sampleBytes)
	s := source{rate: w.rate, next: w.next}
	if !w.streamed {
		s.samples = (w.end - w.offset) / int64(w.channels*w.sampleBytes)
	}
	return s, nil
}

func (w *wavSource) read(p []byte) (int, error) {
	n, err := io.ReadFull(w.in, p)
	w.offset += int64(n)
	return n, err
}

// findData reads chunks up to the first sample.
func (w *wavSource) findData() error {
	var riff [12]byte
	if _, err := w.read(riff[:]); err != nil {
		return err
	}
	if string(riff[8:]) != "WAVE" {
		return errOtherFormat
	}
	var longSize int64 // RF64 keeps the size of the data in a chunk of its own
	for {
		var header [8]byte
		if _, err := w.read(header[:]); err != nil {
			return err
		}
		id, size := string(header[:4]), int64(le.Uint32(header[4:]))
		if id == "data" {
			return w.startData(size, longSize, int64(le.Uint32(riff[4:])))
		}
		body, err := w.chunkStart(size)
		switch {
		case err != nil:
			return err
		case id == "ds64" && len(body) >= 16:
			longSize = int64(min(le.Uint64(body[8:]), 1<<48))
		case id == "fmt ":
			if err := w.parseFormat(body); err != nil {
				return err
			}
		}
	}
}

// chunkStart passes over a chunk and returns as much of it as a format needs.
func (w *wavSource) chunkStart(size int64) ([]byte, error) {
	body := make([]byte, min(size, 40))
	if _, err := w.read(body); err != nil {
		return nil, err
	}
	skipped, err := io.CopyN(io.Discard, w.in, size-int64(len(body)))
	w.offset += skipped
	// An odd chunk is followed by a zero byte, which some programs forget.
	if pad, _ := w.in.Peek(1); size%2 == 1 && len(pad) == 1 && pad[0] <= ' ' {
		_, err = w.read(make([]byte, 1))
	}
	return body, err
}

func (w *wavSource) startData(size, longSize, riffSize int64) error {
	if w.decode == nil {
		return errors.New("WAV file has no format chunk before its audio")
	}
	chunksFollow := riffSize+8 > w.offset && !isPlaceholder(riffSize)
	switch {
	case longSize > 0:
		w.end = w.offset + longSize
	case size == 0 && !chunksFollow, isPlaceholder(size):
		w.end, w.streamed = math.MaxInt64, true
	default:
		w.end = w.offset + size
	}
	return nil
}

// isPlaceholder recognizes the sizes near 2 and 4 GiB that programs leave when
// they write to a pipe, and cannot go back for the true one.
func isPlaceholder(size int64) bool {
	const slack = 1 << 16
	return size > slack && (size+slack)%(1<<31) < 2*slack
}

func (w *wavSource) parseFormat(body []byte) error {
	if len(body) < 16 {
		return errors.New("WAV format chunk is too short")
	}
	tag, bits := le.Uint16(body), int(le.Uint16(body[14:]))
	if tag == tagExtensible && len(body) >= 26 {
		tag = le.Uint16(body[24:])
	}
	w.channels, w.rate = int(le.Uint16(body[2:])), int(le.Uint32(body[4:]))
	if w.channels < 1 || w.channels > maxChannels {
		return fmt.Errorf("WAV file has %d channels, outside 1 to %d", w.channels, maxChannels)
	}
	w.sampleBytes = (bits + 7) / 8
	if w.decode = sampleDecoders[[2]int{int(tag), w.sampleBytes}]; w.decode == nil {
		return fmt.Errorf("WAV format 0x%04X with %d bits is not supported: use integer, float or G.711 samples", tag, bits)
	}
	if block := int(le.Uint16(body[12:])); block > w.channels*w.sampleBytes {
		return fmt.Errorf("WAV header is ambiguous: %d channels of %d bits in blocks of %d bytes", w.channels, bits, block)
	}
	return nil
}

// sampleDecoders is keyed by format tag and bytes per sample.
var sampleDecoders = map[[2]int]func([]byte) float64{
	{tagInteger, 1}: func(b []byte) float64 { return (float64(b[0]) - 128) / (1 << 7) },
	{tagInteger, 2}: func(b []byte) float64 { return float64(int16(le.Uint16(b))) / (1 << 15) },
	{tagInteger, 3}: func(b []byte) float64 { return float64(int32(int8(b[2]))<<16|int32(le.Uint16(b))) / (1 << 23) },
	{tagInteger, 4}: func(b []byte) float64 { return float64(int32(le.Uint32(b))) / (1 << 31) },
	{tagFloat, 4}:   func(b []byte) float64 { return float64(math.Float32frombits(le.Uint32(b))) },
	{tagFloat, 8}:   func(b []byte) float64 { return math.Float64frombits(le.Uint64(b)) },
	{tagALaw, 1}:    func(b []byte) float64 { return float64(g711.DecodeAlawFrame(b[0])) / (1 << 15) },
	{tagMuLaw, 1}:   func(b []byte) float64 { return float64(g711.DecodeUlawFrame(b[0])) / (1 << 15) },
}

func (w *wavSource) next(dst []float32) ([]float32, error) {
	start := w.offset
	n, err := w.read(w.raw[:min(int64(len(w.raw)), w.end-w.offset)])
	switch {
	case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF):
		return nil, err
	case err != nil && !w.streamed:
		return nil, fmt.Errorf("WAV file is cut short: it ends at offset %d, and its header promises %d bytes", w.offset, w.end)
	case n == 0:
		return nil, io.EOF
	}
	blockBytes := w.channels * w.sampleBytes
	if w.sampleBytes == 2 && w.channels == 1 { // the usual case, without a call for each sample
		for at := 0; at+2 <= n; at += 2 {
			dst = append(dst, float32(int16(le.Uint16(w.raw[at:])))/(1<<15))
		}
		return dst, nil
	}
	for at := 0; at+blockBytes <= n; at += blockBytes {
		var sum float64
		for channel := range w.channels {
			sum += w.decode(w.raw[at+channel*w.sampleBytes:])
		}
		mean := sum / float64(w.channels)
		if math.IsNaN(mean) || math.Abs(mean) > loudestFloat {
			return nil, fmt.Errorf("WAV sample at offset %d is %g, where full scale is 1", start+int64(at), mean)
		}
		dst = append(dst, float32(mean))
	}
	return dst, nil
}
