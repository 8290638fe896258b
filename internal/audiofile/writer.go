package audiofile

import (
	"bufio"
	"fmt"
	"math"

	"github.com/klms-voice/klms/internal/atomicfile"
)

const wavHeaderBytes = 44

// A Writer writes a 16 kHz mono 16-bit WAV file, which appears only on Commit.
type Writer struct {
	path      string
	file      *atomicfile.File
	out       *bufio.Writer
	raw       []byte
	dataBytes int64
}

// Create starts a WAV file. Defer Discard, and call Commit when it is complete.
func Create(path string) (*Writer, error) {
	file, err := atomicfile.Create(path)
	if err != nil {
		return nil, err
	}
	w := &Writer{path: path, file: file, out: bufio.NewWriterSize(file, 1<<16)}
	_, err = w.out.Write(wavHeader(0))
	return w, err
}

// Write appends samples.
func (w *Writer) Write(pcm []int16) error {
	if w.dataBytes+2*int64(len(pcm)) > math.MaxUint32-wavHeaderBytes {
		return fmt.Errorf("%s: a WAV file cannot hold more than 37 hours", w.path)
	}
	w.raw = appendSamples(w.raw[:0], pcm)
	w.dataBytes += int64(len(w.raw))
	_, err := w.out.Write(w.raw)
	return err
}

// Commit completes the file and puts it in place.
func (w *Writer) Commit() error {
	if err := w.out.Flush(); err != nil {
		return err
	}
	if _, err := w.file.WriteAt(wavHeader(uint32(w.dataBytes)), 0); err != nil {
		return err
	}
	return w.file.Commit()
}

// Discard drops what was written. After Commit it does nothing.
func (w *Writer) Discard() { w.file.Discard() }

// WriteAll writes a whole WAV file.
func WriteAll(path string, pcm []int16) error {
	w, err := Create(path)
	if err != nil {
		return err
	}
	defer w.Discard()
	if err := w.Write(pcm); err != nil {
		return err
	}
	return w.Commit()
}

// WAV returns a short clip as the bytes of a WAV file.
func WAV(pcm []int16) []byte { return appendSamples(wavHeader(uint32(2*len(pcm))), pcm) }

func appendSamples(raw []byte, pcm []int16) []byte {
	for _, s := range pcm {
		raw = le.AppendUint16(raw, uint16(s))
	}
	return raw
}

func wavHeader(dataBytes uint32) []byte {
	h := le.AppendUint32([]byte("RIFF"), wavHeaderBytes-8+dataBytes)
	h = le.AppendUint32(append(h, "WAVEfmt "...), 16)
	h = le.AppendUint16(h, tagInteger)
	h = le.AppendUint16(h, 1) // channels
	h = le.AppendUint32(h, SampleRate)
	h = le.AppendUint32(h, 2*SampleRate) // bytes per second
	h = le.AppendUint16(h, 2)            // bytes per sample
	h = le.AppendUint16(h, 16)           // bits per sample
	return le.AppendUint32(append(h, "data"...), dataBytes)
}
