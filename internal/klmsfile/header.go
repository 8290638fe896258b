package klmsfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/klms-voice/klms/codec"
)

const (
	headerBytes = 64
	magic       = "KLMS"
	fileVersion = 1

	flagDTX      = 1 << 0
	flagBackward = 1 << 1
)

// header is laid out as on disk, little-endian.
type header struct {
	Magic            [4]byte
	FileVersion      uint8
	BitstreamVersion uint8
	Flags            uint16
	Samples          uint48
	BodyBytes        uint48
	BodySum          uint64
	Marks            [markCount]uint16
	HeaderSum        uint32
}

type uint48 struct {
	Low  uint32
	High uint16
}

func toUint48(n int64) uint48 { return uint48{uint32(n), uint16(n >> 32)} }
func (u uint48) int64() int64 { return int64(u.High)<<32 | int64(u.Low) }

func headerSum(raw []byte) uint32 { return crc32.ChecksumIEEE(raw[:headerBytes-crc32.Size]) }

func marshalHeader(samples int64, options codec.EncoderOptions, body *digest) ([]byte, error) {
	h := header{
		Magic:            [4]byte([]byte(magic)),
		FileVersion:      fileVersion,
		BitstreamVersion: codec.Version,
		Samples:          toUint48(samples),
		BodyBytes:        toUint48(body.bytes),
		BodySum:          body.sum,
	}
	copy(h.Marks[:], body.marks)
	if options.DTX {
		h.Flags |= flagDTX
	}
	if options.Backward {
		h.Flags |= flagBackward
	}
	raw, err := binary.Append(nil, binary.LittleEndian, h)
	if err != nil {
		return nil, err
	}
	binary.LittleEndian.PutUint32(raw[headerBytes-crc32.Size:], headerSum(raw))
	return raw, nil
}

func parseHeader(raw []byte) (header, error) {
	var h header
	if !bytes.HasPrefix([]byte(magic), raw[:min(len(raw), len(magic))]) {
		return h, errors.New(`not a .klms file: there is no "KLMS" at offset 0`)
	}
	if _, err := binary.Decode(raw, binary.LittleEndian, &h); err != nil {
		return h, damageAt(int64(len(raw)), "the file is cut short in its header")
	}
	// Another version may keep its checksum elsewhere, so the versions come first.
	switch {
	case h.FileVersion != fileVersion:
		return h, fmt.Errorf("file version %d, at offset 4, is not supported: this klms reads version %d", h.FileVersion, fileVersion)
	case h.BitstreamVersion != codec.Version:
		return h, fmt.Errorf("bitstream version %d, at offset 5, is not supported: this klms reads version %d", h.BitstreamVersion, codec.Version)
	case h.HeaderSum != headerSum(raw):
		return h, &DamageError{0, headerBytes - 1, "the header does not match its checksum"}
	}
	return h, nil
}

func (h header) options() codec.EncoderOptions {
	return codec.EncoderOptions{DTX: h.Flags&flagDTX != 0, Backward: h.Flags&flagBackward != 0}
}
