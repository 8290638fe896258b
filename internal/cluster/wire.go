package cluster

import (
	"encoding/binary"
	"time"

	"github.com/klms-voice/klms/rtpcodec"
)

// Every message starts with its kind, its sender, and the nanoseconds since its sender started.
const headerBytes = 1 + 8 + 8

type kind byte

const (
	statusKind kind = iota + 1
	questionKind
	answerKind
	newsKind
	framesKind
)

type envelope struct {
	kind   kind
	from   nodeID
	sent   time.Duration
	offset time.Duration // turns the sender's time into ours
	body   []byte
}

// header starts a message, with room for its body.
func (n *Node) header(of kind, bodyBytes int) []byte {
	message := append(make([]byte, 0, headerBytes+bodyBytes), byte(of))
	message = binary.BigEndian.AppendUint64(message, uint64(n.id))
	return binary.BigEndian.AppendUint64(message, uint64(n.now()))
}

func parseEnvelope(message []byte) (e envelope, ok bool) {
	if len(message) < headerBytes {
		return e, false
	}
	return envelope{
		kind: kind(message[0]), from: nodeID(binary.BigEndian.Uint64(message[1:])),
		sent: time.Duration(binary.BigEndian.Uint64(message[9:])), body: message[headerBytes:],
	}, true
}

// appendFrames writes a talker and its level, and then each frame's number, length and bytes.
func appendFrames(body []byte, talker uint16, level uint8, frames []rtpcodec.Frame) []byte {
	body = append(binary.BigEndian.AppendUint16(body, talker), level)
	for _, f := range frames {
		body = append(binary.AppendVarint(body, f.Number), byte(len(f.Data)))
		body = append(body, f.Data...)
	}
	return body
}

// parseFrames appends to frames, whose Data then points into body.
func parseFrames(body []byte, frames []rtpcodec.Frame) (talker uint16, level uint8, _ []rtpcodec.Frame, ok bool) {
	if len(body) < 3 {
		return 0, 0, nil, false
	}
	for rest := body[3:]; len(rest) > 0; {
		number, n := binary.Varint(rest)
		if n <= 0 || n == len(rest) || int(rest[n]) >= len(rest)-n {
			return 0, 0, nil, false
		}
		end := n + 1 + int(rest[n])
		frames, rest = append(frames, rtpcodec.Frame{Number: number, Data: rest[n+1 : end]}), rest[end:]
	}
	return binary.BigEndian.Uint16(body), body[2], frames, true
}
