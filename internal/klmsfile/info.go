package klmsfile

import "github.com/klms-voice/klms/codec"

// Info describes a stream. Rates are mean payload rates in kbit/s.
type Info struct {
	BitstreamVersion int     `json:"bitstream_version"`
	Seconds          float64 `json:"duration_seconds"`
	Samples          int64   `json:"samples"`
	Frames           int64   `json:"frames"`
	// PausedFrames are empty or hold a silence descriptor.
	PausedFrames int64   `json:"paused_frames"`
	DTX          bool    `json:"dtx"`
	Backward     bool    `json:"backward"`
	PayloadKbps  float64 `json:"payload_kbps"`
	CoreKbps     float64 `json:"core_kbps"`
	Layers       []Layer `json:"layers"`
}

// A Layer is one rung of a stream's ladder.
type Layer struct {
	Number int    `json:"layer"`
	Kind   string `json:"kind"`
	// Frames counts the frames of speech that hold this layer.
	Frames int64 `json:"frames"`
	// PayloadKbps is the rate of the stream without any higher layer.
	PayloadKbps float64 `json:"payload_kbps"`
}

// Info checks every frame and describes the stream.
func (s Stream) Info() (Info, error) {
	info := Info{
		BitstreamVersion: codec.Version,
		Seconds:          float64(s.Samples) / codec.SampleRate,
		Samples:          s.Samples,
		DTX:              s.Options.DTX,
		Backward:         s.Options.Backward,
	}
	var bytes, frames [codec.MaxLayers]int64
	err := s.Replay(func(frame []byte) error {
		info.Frames++
		layers := codec.Layers(frame)
		if len(frame) == 0 || codec.IsSilence(frame) {
			info.PausedFrames++
			layers = 0
		}
		for i := range codec.MaxLayers {
			bytes[i] += payloadBytes(codec.Truncate(frame, i+1))
			if i < layers {
				frames[i]++
			}
		}
		return codec.Check(frame)
	})
	info.CoreKbps, info.PayloadKbps = s.kbpsOf(bytes[0]), s.kbpsOf(bytes[codec.MaxLayers-1])
	for i := range codec.MaxLayers {
		// A layer can be empty in a frame, which then holds it for nothing.
		if i == 0 || bytes[i] > bytes[i-1] {
			info.Layers = append(info.Layers, Layer{i + 1, kindOf(i + 1), frames[i], s.kbpsOf(bytes[i])})
		}
	}
	return info, err
}

func kindOf(layer int) string {
	switch layer {
	case codec.CoreLayers:
		return "core"
	case codec.SideLayers:
		return "side information"
	}
	return "refinement"
}
