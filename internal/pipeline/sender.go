// Package pipeline joins the codec, the payload format and the playout buffer
// into the one way that audio is sent, and the one way that it is received. The
// browser, the Go client and the simulation all run it.
//
// It has no goroutines, clock or network. All PCM is 16 kHz mono.
package pipeline

import (
	"math"
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/rtpcodec"
)

// silentLevel is the audio level of digital silence, in RFC 6464's -dBov.
const silentLevel = 127

// SenderStats describes a Sender. The counts are since the start.
type SenderStats struct {
	Frames       int64 // of speech, sent; pauses are not counted
	Packets      int64
	PayloadBytes int64
	Speaking     bool
	Level        uint8   // of the last payload's loudest frame, as in RFC 6464
	LinkKbps     float64 // the limit in the server's plan, or 0
}

// A Sender turns a microphone's audio into RTP payloads.
type Sender struct {
	encoder    *codec.Encoder
	packetizer *rtpcodec.Packetizer
	number     int64
	level      uint8 // since the last payload
	stats      SenderStats
	frame      [codec.MaxFrameBytes]byte
	payload    [rtpcodec.MaxPayloadBytes]byte
}

// NewSender returns a Sender whose first frame has the number 0.
func NewSender(options codec.EncoderOptions) *Sender {
	return &Sender{encoder: codec.NewEncoder(options), packetizer: rtpcodec.NewPacketizer(), level: silentLevel}
}

// SetOptions changes the encoder's options from the next frame on.
func (s *Sender) SetOptions(options codec.EncoderOptions) { s.encoder.SetOptions(options) }

// Control takes a binary message from the server: its plan for the uplink.
func (s *Sender) Control(message []byte) error {
	plan, err := rtpcodec.ParsePlan(message)
	if err != nil {
		return err
	}
	s.packetizer.SetPlan(plan)
	s.stats.LinkKbps = plan.LinkKbps
	return nil
}

// Encode takes the next frame of audio, and returns the payload to send with that
// frame's timestamp. It is empty in a pause and while a longer packet fills, and
// valid until the next call.
func (s *Sender) Encode(pcm []int16) ([]byte, error) {
	frame, err := s.encoder.Encode(s.frame[:0], pcm)
	if err != nil {
		return nil, err
	}
	now := time.Duration(s.number) * codec.FrameDuration
	if len(frame) > 0 {
		s.packetizer.Add(now, 0, s.number, frame)
		s.level = min(s.level, level(pcm))
		if !codec.IsSilence(frame) {
			s.stats.Frames++
		}
	}
	s.number++
	s.stats.Speaking = s.encoder.Speaking()
	payload := s.packetizer.Next(now, s.payload[:0])
	if len(payload) > 0 {
		s.stats.Packets++
		s.stats.PayloadBytes += int64(len(payload))
		s.stats.Level, s.level = s.level, silentLevel
	}
	return payload, nil
}

// Skip passes over frames for which there is no audio.
func (s *Sender) Skip(frames int) { s.number += int64(frames) }

// Stats describes the Sender now.
func (s *Sender) Stats() SenderStats { return s.stats }

func level(pcm []int16) uint8 {
	var energy int64
	for _, sample := range pcm {
		energy += int64(sample) * int64(sample)
	}
	dBov := 10 * math.Log10(float64(energy)/float64(len(pcm))/(1<<30))
	return uint8(min(math.Round(-dBov), silentLevel))
}
