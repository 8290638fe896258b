//go:build peers || corpus

// Package peers runs the codecs that klms is compared with: libopus and AMR-WB
// through cgo, and G.722 through ffmpeg. Each takes 16 kHz speech.
package peers

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os/exec"
	"slices"

	"github.com/klms-voice/klms/bench/score"
	"github.com/klms-voice/klms/codec"
)

// Coded is a recording after a codec.
type Coded struct {
	PCM  []int16 // aligned with the input, and as long
	Kbps float64 // mean payload
}

// Frames cuts pcm into whole frames of 20 ms, with enough silence after it to flush a codec.
func Frames(pcm []int16) [][]int16 {
	padded := make([]int16, (len(pcm)/codec.FrameSamples+2)*codec.FrameSamples)
	copy(padded, pcm)
	return slices.Collect(slices.Chunk(padded, codec.FrameSamples))
}

func coded(original, output []int16, payloadBytes int) Coded {
	seconds := float64(len(output)) / codec.SampleRate
	return Coded{score.Align(original, output, 0, codec.FrameSamples), float64(payloadBytes) * 8 / 1000 / seconds}
}

// G722 codes at 64 kbit/s.
func G722(pcm []int16) (Coded, error) {
	raw, err := binary.Append(nil, binary.LittleEndian, slices.Concat(Frames(pcm)...))
	if err != nil {
		return Coded{}, err
	}
	payload, err := ffmpeg(raw, "-f", "s16le", "-ar", "16000", "-ac", "1", "-i", "-", "-f", "g722", "-")
	if err != nil {
		return Coded{}, err
	}
	if raw, err = ffmpeg(payload, "-f", "g722", "-i", "-", "-f", "s16le", "-"); err != nil {
		return Coded{}, err
	}
	output := make([]int16, len(raw)/2)
	_, err = binary.Decode(raw, binary.LittleEndian, output)
	return coded(pcm, output, len(payload)), err
}

func ffmpeg(input []byte, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("ffmpeg", append([]string{"-v", "error"}, args...)...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("ffmpeg: %w %s", err, &stderr)
	}
	return output, nil
}
