package codec

import "github.com/klms-voice/klms/codec/internal/frame"

// A frame is cut to a number of layers.
const (
	// CoreLayers keeps the low band alone. The decoder estimates the high band.
	CoreLayers = 1
	// SideLayers adds the parameters of the high band.
	SideLayers = 2
	// MaxLayers keeps everything. Each layer above SideLayers refines the
	// waveform of both bands.
	MaxLayers = frame.Layers
)

// Truncate returns the prefix of data that holds its first layers, and never
// less than the core. It reads one byte and copies nothing. Layers differ in
// size from frame to frame: they are small or empty in pauses.
func Truncate(data []byte, layers int) []byte {
	if len(data) == 0 || IsSilence(data) {
		return data
	}
	return data[:min(len(data), frame.Header(data[0]).End(min(max(layers, CoreLayers), MaxLayers)))]
}

// Layers reports how many whole layers a frame holds: 0 if its core is incomplete.
func Layers(data []byte) int {
	if len(data) == 0 {
		return 0
	}
	if IsSilence(data) {
		return CoreLayers
	}
	layers := 0
	for layers < MaxLayers && frame.Header(data[0]).End(layers+1) <= len(data) {
		layers++
	}
	return layers
}

// IsSilence reports whether a frame is a silence descriptor: the talker has
// paused, and no frames are due until the next descriptor or the next speech.
func IsSilence(data []byte) bool {
	return len(data) > 0 && frame.Header(data[0]) == frame.Silence
}
