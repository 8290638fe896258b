package codec

// A Cutter cuts one talker's frames to a mean size. It holds the number of
// layers steady, and so the quality, and lets the size follow the speech.
// The zero value is ready for use.
type Cutter struct {
	credit float32 // bytes allowed so far and not spent
}

// Cut returns the prefix of frame to send so that frames average at most
// meanBytes, or the core if that is larger. meanBytes may change on any frame.
func (c *Cutter) Cut(frame []byte, meanBytes float32) []byte {
	c.credit = min(max(c.credit, -200)+meanBytes, 2*meanBytes)
	layers := MaxLayers
	for layers > CoreLayers && float32(len(Truncate(frame, layers))) > c.credit {
		layers--
	}
	frame = Truncate(frame, layers)
	c.credit -= float32(len(frame))
	return frame
}
