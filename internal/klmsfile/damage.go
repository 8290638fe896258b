package klmsfile

import (
	"fmt"
	"hash/crc64"
)

// Frames have no room for checksums of their own, so the header locates damage
// in two ways. Marks, taken from the running CRC at even distances, say which
// stretch of the body went wrong first. And a CRC is linear: the difference
// between the right one and the one found is the CRC of the changes alone, so
// running the register backwards turns it into those very bytes, if they are few.

const (
	markCount = 16
	firstSpan = 64 // bytes between the marks of a short file
	// burstBits is the longest change that is located exactly. The register's
	// other 40 bits confirm the place.
	burstBits = 24
)

var crcTable = crc64.MakeTable(crc64.ECMA)

// A DamageError locates the first damage in a file, between two offsets that may be equal.
type DamageError struct {
	First, Last int64
	Reason      string
}

func damageAt(offset int64, reason string) *DamageError { return &DamageError{offset, offset, reason} }

func (e *DamageError) Error() string {
	if e.First == e.Last {
		return fmt.Sprintf("damaged at offset %d: %s", e.First, e.Reason)
	}
	return fmt.Sprintf("damaged between offset %d and %d: %s", e.First, e.Last, e.Reason)
}

// A digest sums a body whose length is not known yet.
type digest struct {
	bytes int64
	sum   uint64
	span  int64
	marks []uint16 // the low bits of sum after each span
}

// newDigest returns a digest for a body of at least so many bytes.
func newDigest(bytes int64) *digest {
	d := &digest{span: firstSpan}
	for bytes/d.span > markCount {
		d.span *= 2
	}
	return d
}

func (d *digest) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := min(int64(len(rest)), d.span-d.bytes%d.span)
		d.sum = crc64.Update(d.sum, crcTable, rest[:n])
		d.bytes += n
		rest = rest[n:]
		if d.bytes%d.span == 0 {
			d.mark()
		}
	}
	return len(p), nil
}

func (d *digest) mark() {
	if len(d.marks) < markCount {
		d.marks = append(d.marks, uint16(d.sum))
		return
	}
	for i := range markCount / 2 {
		d.marks[i] = d.marks[2*i+1]
	}
	d.marks, d.span = d.marks[:markCount/2], 2*d.span
}

// compare returns where the body that was read first differs from the one that was written.
func (d *digest) compare(h header) *DamageError {
	whole := d.bytes == h.BodyBytes.int64()
	if whole && d.sum == h.BodySum {
		return nil
	}
	const changed = "the frames do not match their checksum"
	if distance := burstDistance(d.sum^h.BodySum, d.bytes); whole && distance > 0 {
		return damageAt(headerBytes+d.bytes-distance, changed)
	}
	start := int64(headerBytes)
	for i, mark := range d.marks {
		if mark != h.Marks[i] {
			return &DamageError{start, start + d.span - 1, changed}
		}
		start += d.span
	}
	if !whole {
		return damageAt(headerBytes+d.bytes, fmt.Sprintf("the file is cut short: it should have %d bytes", headerBytes+h.BodyBytes.int64()))
	}
	return &DamageError{min(start, headerBytes+d.bytes), headerBytes + d.bytes, changed}
}

// burstDistance returns how many bytes before the end a short change explains
// a difference of CRCs, or 0 if none does.
func burstDistance(difference uint64, bytes int64) int64 {
	for distance := int64(1); distance <= bytes; distance++ {
		for range 8 {
			carry := difference >> 63
			difference = (difference^carry*crc64.ECMA)<<1 | carry
		}
		if difference < 1<<burstBits {
			return distance
		}
	}
	return 0
}
