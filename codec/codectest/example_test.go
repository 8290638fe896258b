package codectest_test

import (
	"fmt"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/codec/codectest"
)

// Checking a decoder against one vector.
func Example() {
	vector, decoder := codectest.Vectors()[0], codec.NewDecoder()
	pcm := make([]int16, len(vector.Frames)*codec.FrameSamples)
	for i, frame := range vector.Frames {
		_ = decoder.Decode(pcm[i*codec.FrameSamples:][:codec.FrameSamples], frame) // a damaged frame is concealed
	}
	fmt.Println(codectest.Hash(pcm) == vector.SHA256)
	// Output: true
}
