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

// Ladders[class][n] is how many bytes follow the core in a frame of n+1 layers.
// The classes run from pauses to frames that gain most from every byte.
var Ladders = [Classes][Layers]uint8{
	{0, 2, 3, 3, 4, 5, 6, 8, 10, 12, 15, 18, 21, 24, 28, 32},
	{0, 4, 7, 10, 13, 17, 21, 26, 31, 36, 42, 48, 54, 60, 66, 72},
	{0, 5, 12, 18, 24, 30, 36, 42, 48, 54, 60, 66, 72, 78, 84, 90},
	{0, 6, 15, 23, 31, 39, 47, 55, 63, 71, 79, 87, 95, 103, 111, 119},
}

// NewHeader returns the header for a core of so many bytes.
func NewHeader(class, core int) Header { return Header(class<<coreBits | core) }

// End is the size of the frame, header included, when cut to so many layers.
func (h Header) End(layers int) int {
	return 1 + int(h&MaxCore) + int(Ladders[h>>coreBits][layers-1])
}
