package frame

import (
	"fmt"
	"github.com/klms-voice/klms/codec/internal/tune"
)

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
var Ladders = func() (l [Classes][Layers]uint8) {
	side := []int{tune.I("S0", 2), tune.I("S1", 4), tune.I("S2", 5), tune.I("S3", 6)}
	first := []float32{tune.F("F0", 0.3), tune.F("F1", 2.5), tune.F("F2", 6), tune.F("F3", 9)}
	total := []float32{tune.F("E0", 35), tune.F("E1", 72), tune.F("E2", 95), tune.F("E3", 120)}
	for c := range l {
		for n := 1; n < Layers; n++ {
			x := float32(n - 1)
			l[c][n] = uint8(float32(side[c]) + first[c]*x + (total[c]-float32(side[c])-14*first[c])*x*x/196 + 0.5)
		}
	}
	if tune.I("SHOWW", 0) == 1 {
		println(fmt.Sprint(l))
	}
	return l
}()

// NewHeader returns the header for a core of so many bytes.
func NewHeader(class, core int) Header { return Header(class<<coreBits | core) }

// End is the size of the frame, header included, when cut to so many layers.
func (h Header) End(layers int) int {
	return 1 + int(h&MaxCore) + int(Ladders[h>>coreBits][layers-1])
}
