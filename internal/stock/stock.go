// Package stock holds the codecs of clients that do not speak KLMS: Opus, G.722,
// PCMU and PCMA. Whatever a codec's own rate, its PCM here is 16 kHz mono.
package stock

import (
	"fmt"
	"strings"
	"time"
)

// A Codec describes one RTP payload format.
type Codec struct {
	Name        string // as in SDP's rtpmap
	ClockRate   int    // of the RTP timestamp, in Hz
	Channels    uint16 // in the rtpmap; 0 if it gives none
	Parameters  string // the fmtp of an answer
	PayloadType uint8  // static, or else customary
	Narrowband  bool   // it carries nothing above 4 kHz
	NewEncoder  func() Encoder
	NewDecoder  func() Decoder
}

// An Encoder codes one stream.
type Encoder interface {
	// Encode appends the payload for one frame of 20 ms to dst.
	Encode(dst []byte, pcm []int16) ([]byte, error)
}

// A Cloner is an Encoder whose state can be copied.
type Cloner interface{ Clone() Encoder }

// A Decoder plays one stream.
type Decoder interface {
	// Decode appends the audio in a payload, of any length, to dst.
	Decode(dst []int16, payload []byte) ([]int16, error)
	// Recover appends at most so many samples in place of lost ones. next is the payload
	// that follows them at once, or nil.
	Recover(dst []int16, samples int, next []byte) []int16
}

// The codecs. G.722's clock is half its sample rate, by an old error that RFC 3551 keeps.
var (
	Opus = &Codec{
		Name: "opus", ClockRate: opusRate, Channels: 2, PayloadType: 111,
		Parameters: "useinbandfec=1;stereo=0;maxplaybackrate=16000;maxaveragebitrate=32000",
		NewEncoder: newOpusEncoder, NewDecoder: newOpusDecoder,
	}
	G722 = &Codec{Name: "G722", ClockRate: 8000, PayloadType: 9, NewEncoder: newG722Encoder, NewDecoder: newG722Decoder}
	PCMU = &Codec{Name: "PCMU", ClockRate: 8000, PayloadType: 0, Narrowband: true, NewEncoder: muLaw.newEncoder, NewDecoder: muLaw.newDecoder}
	PCMA = &Codec{Name: "PCMA", ClockRate: 8000, PayloadType: 8, Narrowband: true, NewEncoder: aLaw.newEncoder, NewDecoder: aLaw.newDecoder}

	// Codecs lists them, the best first.
	Codecs = []*Codec{Opus, G722, PCMU, PCMA}
)

// Named finds a codec by its name in any case, with or without the dot of "G.722".
func Named(name string) (*Codec, error) {
	for _, c := range Codecs {
		if strings.EqualFold(c.Name, strings.ReplaceAll(name, ".", "")) {
			return c, nil
		}
	}
	return nil, fmt.Errorf("the codec must be opus, G722, PCMU or PCMA, not %q", name)
}

// MimeType is the codec's name as a media type.
func (c *Codec) MimeType() string { return "audio/" + c.Name }

// Timestamp converts a time to the codec's RTP clock.
func (c *Codec) Timestamp(t time.Duration) uint32 {
	return uint32(t.Microseconds() * int64(c.ClockRate/1000) / 1000)
}

// Duration converts a difference of two timestamps to a time.
func (c *Codec) Duration(ticks int32) time.Duration {
	return time.Duration(ticks) * time.Second / time.Duration(c.ClockRate)
}

// must is for constructors whose arguments are constants.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
