package codec

// A frame is cut to a number of layers.
const (
	// CoreLayers keeps the low band alone. The decoder estimates the high band.
	CoreLayers = 1
	// SideLayers adds the parameters of the high band.
	SideLayers = 2
	// MaxLayers keeps everything. Each layer above SideLayers refines the
	// waveform of both bands.
	MaxLayers = 16
)

// The first byte of a frame holds its class above the length of its core.
const (
	coreLengthBits = 6
	coreLengthMask = 1<<coreLengthBits - 1
)

// layerEnds[class][n] is how many bytes follow the core in a frame of n+1 layers.
var layerEnds = [4][MaxLayers]uint8{
	{0, 3, 3, 3, 4, 5, 6, 8, 10, 12, 15, 18, 21, 24, 28, 32},
	{0, 5, 7, 10, 13, 17, 21, 26, 31, 36, 42, 48, 54, 60, 66, 72},
	{0, 6, 12, 18, 24, 30, 36, 42, 48, 54, 60, 66, 72, 78, 84, 90},
	{0, 7, 15, 23, 31, 39, 47, 55, 63, 71, 79, 87, 95, 103, 111, 119},
}

// layerEnd is the size of a frame with this first byte, cut to so many layers.
func layerEnd(header byte, layers int) int {
	return 1 + int(header&coreLengthMask) + int(layerEnds[header>>coreLengthBits][layers-1])
}

// Truncate returns the prefix of frame that holds its first layers, and never
// less than the core. It reads one byte and copies nothing. Layers differ in
// size from frame to frame: they are small in pauses.
func Truncate(frame []byte, layers int) []byte {
	if len(frame) == 0 || IsSilence(frame) {
		return frame
	}
	return frame[:min(len(frame), layerEnd(frame[0], min(max(layers, CoreLayers), MaxLayers)))]
}

// Layers reports how many whole layers frame holds: 0 if its core is incomplete.
func Layers(frame []byte) int {
	if len(frame) == 0 {
		return 0
	}
	if IsSilence(frame) {
		return CoreLayers
	}
	layers := 0
	for layers < MaxLayers && layerEnd(frame[0], layers+1) <= len(frame) {
		layers++
	}
	return layers
}

// IsSilence reports whether frame is a silence descriptor: the talker has
// paused, and no frames are due until the next descriptor or the next speech.
func IsSilence(frame []byte) bool {
	return len(frame) > 0 && frame[0] == 0
}
