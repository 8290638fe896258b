package jitter_test

import (
	"fmt"
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/jitter"
)

// Frames go in as they arrive, and audio comes out every 20 ms, whatever has come.
func Example() {
	encoder, pcm := codec.NewEncoder(codec.EncoderOptions{}), make([]int16, codec.FrameSamples)
	buffer := jitter.New(codec.NewDecoder(), jitter.Options{})
	speaker := make([]int16, codec.FrameSamples)

	for number := range int64(50) {
		now := time.Duration(number) * codec.FrameDuration
		frame, _ := encoder.Encode(nil, pcm)
		if number != 25 { // lost
			buffer.Push(now, jitter.Frame{Number: number, Data: frame})
		}
		buffer.Read(now, speaker)
	}
	stats := buffer.Stats()
	fmt.Println(stats.Delivered, "of", stats.Expected, "frames came;", stats.Concealed, "was concealed")
	// Output: 49 of 50 frames came; 1 was concealed
}
