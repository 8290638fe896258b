package frame

// A Header is the first byte of a frame: its class above the length of its
// core. It alone says where every layer ends.
type Header byte

const (
	// Silence is the header of a silence descriptor, which has no layers to cut.
	Silence Header = 0
	// Layers is the number of layers in a whole frame.
	Layers = 16
	// Classes is the number of ladders that a frame can choose from.
	Classes = 4
	// MaxCore is the length of the longest core, without the header.
	MaxCore = 1<<coreBits - 1

	coreBits = 6
)

// Ladders gives, by class, how many bytes follow the core at the end of each layer.
// The classes run from pauses to frames that gain most from every byte.
var Ladders = [Classes][Layers]uint8{
	{0, 2, 2, 3, 4, 6, 7, 9, 11, 14, 17, 20, 23, 27, 31, 35},
	{0, 4, 7, 10, 13, 17, 21, 25, 30, 35, 40, 46, 52, 58, 65, 72},
	{0, 5, 11, 17, 23, 29, 36, 42, 49, 55, 61, 68, 75, 81, 88, 95},
	{0, 6, 15, 24, 32, 41, 49, 58, 66, 74, 82, 90, 98, 105, 113, 120},
}

// NewHeader returns the header for a core of so many bytes.
func NewHeader(class, core int) Header { return Header(class<<coreBits | core) }

// End is the size of the frame, header included, when cut to so many layers.
func (h Header) End(layers int) int {
	return 1 + int(h&MaxCore) + int(Ladders[h>>coreBits][layers-1])
}
