package klmsfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/atomicfile"
)

const bufferBytes = 1 << 16

// Write saves the frames that produce visits, and the length in samples that it
// returns. If anything fails, the file at path stays as it was.
func Write(path string, options codec.EncoderOptions, produce func(Visitor) (int64, error)) error {
	file, err := atomicfile.Create(path)
	if err != nil {
		return err
	}
	defer file.Discard()
	if _, err := file.Write(make([]byte, headerBytes)); err != nil {
		return err
	}
	body := newDigest(0)
	out := bufio.NewWriterSize(io.MultiWriter(file, body), bufferBytes)
	samples, err := produce(func(frame []byte) error {
		_ = out.WriteByte(byte(len(frame))) // A bufio.Writer repeats its error.
		_, err := out.Write(frame)
		return err
	})
	if err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return err
	}
	raw, err := marshalHeader(samples, options, body)
	if err != nil {
		return err
	}
	if _, err := file.WriteAt(raw, 0); err != nil {
		return err
	}
	return file.Commit()
}

// Save writes the stream to a file.
func (s Stream) Save(path string) error {
	return Write(path, s.Options, func(visit Visitor) (int64, error) { return s.Samples, s.Replay(visit) })
}

// Open returns the Stream in a file, and what to close after its last replay. "-" is standard input.
// What cannot be read twice, such as a pipe, is held in memory.
func Open(path string) (Stream, io.Closer, error) {
	if path == "-" {
		stream, err := readPipe(os.Stdin, "standard input")
		return stream, io.NopCloser(nil), err
	}
	file, err := os.Open(path)
	if err != nil {
		return Stream{}, nil, err
	}
	var stream Stream
	if _, unseekable := file.Seek(0, io.SeekCurrent); unseekable != nil {
		stream, err = readPipe(file, path)
	} else {
		stream, err = Read(file, path)
	}
	if err != nil {
		return Stream{}, nil, errors.Join(err, file.Close())
	}
	return stream, file, nil
}

// readPipe takes no more than a valid header promises, and a byte to show whether more follow.
func readPipe(pipe io.Reader, name string) (Stream, error) {
	var held bytes.Buffer
	_, err := held.ReadFrom(io.LimitReader(pipe, headerBytes))
	if h, invalid := parseHeader(held.Bytes()); err == nil && invalid == nil {
		_, err = held.ReadFrom(io.LimitReader(pipe, h.BodyBytes.int64()+1))
	}
	if err != nil {
		return Stream{}, err
	}
	return Read(bytes.NewReader(held.Bytes()), name)
}

// Read returns the Stream in a .klms file, whose errors call it name. Damage
// is a *DamageError. A replay may visit damaged frames before it reports them,
// so its results count only if it succeeds.
func Read(file io.ReaderAt, name string) (Stream, error) {
	raw := make([]byte, headerBytes)
	n, err := file.ReadAt(raw, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return Stream{}, err
	}
	h, err := parseHeader(raw[:n])
	if err != nil {
		return Stream{}, fmt.Errorf("%s: %w", name, err)
	}
	return Stream{Samples: h.Samples.int64(), Options: h.options(), Replay: func(visit Visitor) error {
		err := replay(file, h, visit)
		if _, damaged := errors.AsType[*DamageError](err); damaged {
			return fmt.Errorf("%s: %w", name, err)
		}
		return err
	}}, nil
}

func replay(file io.ReaderAt, h header, visit Visitor) error {
	size := h.BodyBytes.int64()
	body := newDigest(size)
	in := bufio.NewReaderSize(io.TeeReader(io.NewSectionReader(file, headerBytes, size), body), bufferBytes)

	err := visitFrames(in, FrameCount(h.Samples.int64()), visit)
	inFrame, damaged := errors.AsType[*DamageError](err)
	if err != nil && !damaged {
		return err
	}
	if _, err := io.Copy(io.Discard, in); err != nil {
		return err
	}
	// A frame can fail well after the damage, so the checksums speak first.
	if damage := body.compare(h); damage != nil {
		if damaged && damage.First <= inFrame.Last {
			damage.Last = min(damage.Last, max(inFrame.Last, damage.First))
		}
		return damage
	}
	if n, _ := file.ReadAt(make([]byte, 1), headerBytes+size); n > 0 && !damaged {
		return damageAt(headerBytes+size, "more bytes follow the last frame")
	}
	return err
}

func visitFrames(in *bufio.Reader, count int64, visit Visitor) error {
	buffer := make([]byte, codec.MaxFrameBytes)
	offset := int64(headerBytes)
	for i := range count {
		size, err := in.ReadByte()
		if err == nil {
			_, err = io.ReadFull(in, buffer[:size])
		}
		end := offset + int64(size)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return &DamageError{offset, end, fmt.Sprintf("frame %d of %d is incomplete", i+1, count)}
		}
		if err == nil {
			err = visit(buffer[:size])
		}
		if errors.Is(err, codec.ErrDamaged) {
			return &DamageError{offset, end, fmt.Sprintf("frame %d of %d is not valid", i+1, count)}
		}
		if err != nil {
			return err
		}
		offset = end + 1
	}
	if _, err := in.Peek(1); err == nil {
		return damageAt(offset, "there are more frames than the header says")
	}
	return nil
}
