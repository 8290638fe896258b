// Package audiofile reads WAV and FLAC files as 16 kHz mono, and writes WAV.
// Every error names its file.
package audiofile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klms-voice/klms/internal/resample"
)

// SampleRate is the rate of all PCM read and written, in Hz.
const SampleRate = 16000

var errOtherFormat = errors.New("not a WAV or FLAC file that klms can read; convert it, as with ffmpeg -i IN OUT.wav")

// A source is a file's audio at its own rate, mixed to mono.
type source struct {
	rate    int
	samples int64 // 0 if the file does not say
	// next appends a block with full scale at ±1, or returns io.EOF.
	next func(dst []float32) ([]float32, error)
}

// A Reader streams a file as 16 kHz mono, in constant memory. Channels are
// averaged, and resampling adds no delay.
type Reader struct {
	name      string
	file      io.Closer
	source    source
	resampler *resample.Resampler

	taken, made      int64 // samples into and out of the resampler
	block, resampled []float32
	ready            []float32 // the unread part of resampled
	ended            bool
}

// Open opens a WAV or FLAC file, whatever its name ends in. "-" is standard input.
func Open(path string) (*Reader, error) {
	if path == "-" {
		return NewReader(os.Stdin, "standard input")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r, err := NewReader(file, path)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	r.file = file
	return r, nil
}

// NewReader reads a WAV or FLAC stream. Errors call it name.
func NewReader(stream io.Reader, name string) (*Reader, error) {
	r := &Reader{name: name}
	var err error
	if r.source, err = openSource(bufio.NewReaderSize(stream, 1<<16)); err == nil {
		r.resampler, err = resample.New(r.source.rate, SampleRate)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return r, nil
}

func openSource(in *bufio.Reader) (source, error) {
	skipID3(in)
	magic, err := in.Peek(4)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return source{}, err
	case len(magic) == 0:
		return source{}, errors.New("the file is empty")
	case string(magic) == "RIFF" || string(magic) == "RF64":
		return openWAV(in)
	case string(magic) == "fLaC":
		return openFLAC(in)
	}
	return source{}, errOtherFormat
}

// skipID3 passes over the tags that some players put before any audio. A failure shows at the next read.
func skipID3(in *bufio.Reader) {
	const headerBytes, hasFooter = 10, 0x10
	for {
		header, err := in.Peek(headerBytes)
		if err != nil || string(header[:3]) != "ID3" {
			return
		}
		size := 0
		for _, b := range header[6:] {
			size = size<<7 | int(b&0x7F)
		}
		if header[5]&hasFooter != 0 {
			size += headerBytes
		}
		_, _ = in.Discard(headerBytes + size)
	}
}

// Samples is the length at 16 kHz that the header promises, or 0 if it does not say.
func (r *Reader) Samples() int64 { return r.at16kHz(r.source.samples) }

func (r *Reader) at16kHz(samples int64) int64 {
	rate := int64(r.source.rate)
	return (samples*SampleRate + rate/2) / rate
}

// Read fills pcm. It returns fewer samples only at the end of the file, and
// after that 0 and io.EOF.
func (r *Reader) Read(pcm []int16) (int, error) {
	n := 0
	for n < len(pcm) && (len(r.ready) > 0 || !r.ended) {
		if len(r.ready) == 0 {
			if err := r.refill(); err != nil {
				return n, fmt.Errorf("%s: %w", r.name, err)
			}
		}
		count := min(len(pcm)-n, len(r.ready))
		resample.AppendPCM(pcm[n:n], r.ready[:count])
		r.ready = r.ready[count:]
		n += count
	}
	if n == 0 && len(pcm) > 0 {
		return 0, io.EOF
	}
	return n, nil
}

func (r *Reader) refill() error {
	delay := int64(r.resampler.Delay())
	block, err := r.source.next(r.block[:0])
	switch {
	case errors.Is(err, io.EOF):
		r.ended = true
		block = make([]float32, (delay+2)*int64(r.source.rate)/SampleRate+1) // pushes the tail out
	case err != nil:
		return err
	default:
		r.block = block
		r.taken += int64(len(block))
	}
	r.resampled = r.resampler.Process(r.resampled[:0], block)
	end := int64(len(r.resampled))
	if r.ended {
		end = max(r.at16kHz(r.taken)+delay-r.made, 0)
	}
	r.ready = r.resampled[min(max(delay-r.made, 0), end):end]
	r.made += int64(len(r.resampled))
	return nil
}

// Close closes the file that Open opened.
func (r *Reader) Close() error {
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}

// ReadAll returns a whole file as 16 kHz mono.
func ReadAll(path string) ([]int16, error) {
	r, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return r.readAll()
}

func (r *Reader) readAll() ([]int16, error) {
	var pcm []int16
	block := make([]int16, SampleRate)
	for {
		n, err := r.Read(block)
		if errors.Is(err, io.EOF) {
			return pcm, nil
		}
		if err != nil {
			return nil, err
		}
		pcm = append(pcm, block[:n]...)
	}
}
