package codec

const (
	// The usual sizes in bytes of a frame with side information, and of each further layer.
	usualSideBytes  = 39
	usualLayerBytes = 6
	sideMargin      = 5
	// repayFrames is the time over which a debt or a credit is worked off.
	repayFrames = 40
)

// A Cutter cuts one talker's frames to a mean size. It holds the number of
// layers steady, and so the quality, and lets the size follow the speech.
// The zero value is ready for use.
type Cutter struct {
	credit float32 // bytes allowed so far and not spent
}

// Cut returns the prefix of data to send so that frames average at most
// meanBytes, or the core if that is larger. meanBytes may change on any frame.
func (c *Cutter) Cut(data []byte, meanBytes float32) []byte {
	spare := meanBytes + c.credit/repayFrames - usualSideBytes
	layers := CoreLayers
	// The side information is worth far more than the layers above it, so it goes last by a margin.
	if spare > -sideMargin {
		layers = SideLayers + int(spare/usualLayerBytes)
	}
	data = Truncate(data, layers)
	c.credit = min(max(c.credit+meanBytes-float32(len(data)), -repayFrames*meanBytes), repayFrames*meanBytes/2)
	return data
}
