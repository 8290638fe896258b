package rtpcodec

import (
	"errors"
	"fmt"

	"github.com/klms-voice/klms/codec"
)

var (
	// ErrFormat reports a payload of another codec, or of another version of this format.
	ErrFormat = errors.New("klms: not a version 1 KLMS payload")
	// ErrMalformed reports a payload that is cut short, too long or inconsistent.
	ErrMalformed = errors.New("klms: malformed payload")
)

// formatErrors says what each value of the version field is, if not ours.
var formatErrors = [versionMask + 1]error{
	ErrFormat, ErrFormat, ErrFormat, ErrFormat, ErrFormat,
	versionBase + 2: fmt.Errorf("%w: it is version 2, which needs a newer klms", ErrFormat),
	versionBase + 3: fmt.Errorf("%w: it is version 3, which needs a newer klms", ErrFormat),
}

// The payload's first byte.
const (
	versionMask = 0b111
	versionBase = 0b100
	// Read as Opus, version 1 would announce stereo in two equal frames, which no browser sends.
	versionTag   = versionBase + 1
	listFlag     = 0b1000
	requestShift = 4
)

// A block's first byte.
const (
	moreFlag      = 0x80
	parityFlag    = 0x40
	countShift    = 4
	talkerMask    = 0x0f
	talkerOneByte = 14
	talkerTwoByte = 15
)

const (
	maxBlockFrames = 4
	maxBlocks      = 32
	// maxBlockHeader is a block's first byte, its talker and its frame number.
	maxBlockHeader = 4
)

// requestKbps lists the payload rates that a header can ask for; 0 asks for no limit.
var requestKbps = [16]float64{0, 12, 14, 16, 18, 20, 22, 24, 28, 32, 36, 40, 48, 64, 96, 128}

// requestCode picks the highest rate within kbps, or else the lowest.
func requestCode(kbps float64) byte {
	if kbps == 0 {
		return 0
	}
	code := len(requestKbps) - 1
	for code > 1 && requestKbps[code] > kbps {
		code--
	}
	return byte(code)
}

// A block is a run of one talker's frames, with parity over the frames before it.
type block struct {
	talker uint16
	number uint8 // of the first frame
	count  int
	frames [maxBlockFrames][]byte
	parity parity
}

// A payload is a parsed RTP payload. A plain one has a single block with no number.
type payload struct {
	request byte
	plain   bool
	blocks  []block
}

func (p *payload) appendTo(dst []byte) []byte {
	header := p.request<<requestShift | versionTag
	if p.plain {
		return append(append(dst, header), p.blocks[0].frames[0]...)
	}
	dst = append(dst, header|listFlag)
	for i := range p.blocks {
		dst = p.blocks[i].appendTo(dst, i < len(p.blocks)-1)
	}
	return dst
}

func (b *block) appendTo(dst []byte, more bool) []byte {
	first := byte(b.count-1) << countShift
	if more {
		first |= moreFlag
	}
	if len(b.parity) > 0 {
		first |= parityFlag
	}
	switch {
	case b.talker < talkerOneByte:
		dst = append(dst, first|byte(b.talker))
	case b.talker <= 0xff:
		dst = append(dst, first|talkerOneByte, byte(b.talker))
	default:
		dst = append(dst, first|talkerTwoByte, byte(b.talker>>8), byte(b.talker))
	}
	dst = append(append(dst, b.number), b.parity...)
	for i, frame := range b.frames[:b.count] {
		if more || i < b.count-1 {
			dst = append(dst, byte(len(frame)))
		}
		dst = append(dst, frame...)
	}
	return dst
}

// parse fills p with slices of data, which is not empty.
func (p *payload) parse(data []byte) error {
	p.blocks = p.blocks[:0]
	if err := formatErrors[data[0]&versionMask]; err != nil {
		return err
	}
	p.request, p.plain = data[0]>>requestShift, data[0]&listFlag == 0
	r := reader{rest: data[1:], failed: len(data) > MaxPayloadBytes}
	if p.plain {
		p.blocks = append(p.blocks, block{count: 1})
		p.blocks[0].frames[0] = r.lastFrame()
	}
	for more := !p.plain; more && !r.failed; {
		p.blocks = append(p.blocks, block{})
		more = r.block(&p.blocks[len(p.blocks)-1])
		r.failed = r.failed || len(p.blocks) > maxBlocks
	}
	if r.failed {
		return ErrMalformed
	}
	return nil
}

// A reader consumes a payload. Its failure is sticky.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) bytes(n int) []byte {
	if n > len(r.rest) {
		r.failed, r.rest = true, nil
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) byte() byte {
	if b := r.bytes(1); b != nil {
		return b[0]
	}
	return 0
}

func (r *reader) lastFrame() []byte {
	r.failed = r.failed || len(r.rest) > codec.MaxFrameBytes
	return r.bytes(len(r.rest))
}

func (r *reader) block(b *block) (more bool) {
	first := r.byte()
	more = first&moreFlag != 0
	b.count = int(first>>countShift)%maxBlockFrames + 1
	switch b.talker = uint16(first & talkerMask); b.talker {
	case talkerOneByte:
		b.talker = uint16(r.byte())
	case talkerTwoByte:
		b.talker = uint16(r.byte())<<8 | uint16(r.byte())
	}
	b.number = r.byte()
	if first&parityFlag != 0 {
		r.failed = r.failed || len(r.rest) == 0
		if !r.failed {
			b.parity = r.bytes(parity(r.rest).size())
		}
	}
	for i := range b.count {
		if more || i < b.count-1 {
			b.frames[i] = r.bytes(int(r.byte()))
		} else {
			b.frames[i] = r.lastFrame()
		}
	}
	return more
}

// Payloader wraps single frames in plain payloads. It is an rtp.Payloader for pion.
type Payloader struct{}

// Payload returns one payload holding frame, cut to the layers that fit in mtu bytes.
func (Payloader) Payload(mtu uint16, frame []byte) [][]byte {
	if len(frame) == 0 {
		return nil
	}
	p := payload{plain: true, blocks: []block{{count: 1}}}
	p.blocks[0].frames[0] = cutToFit(frame, float64(mtu)-PlainHeaderBytes)
	return [][]byte{p.appendTo(nil)}
}

// cutToFit keeps the layers of frame that fit in size bytes, and at least the core.
func cutToFit(frame []byte, size float64) []byte {
	if size >= float64(len(frame)) {
		return frame
	}
	return codec.Truncate(frame, codec.Layers(frame[:int(max(size, 0))]))
}
