package rtpcodec_test

import (
	"fmt"
	"log"
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/rtpcodec"
)

// A packet is lost, and the parity in the next brings its frame back.
func Example() {
	encoder, pcm := codec.NewEncoder(codec.EncoderOptions{}), make([]int16, codec.FrameSamples)
	packetizer := rtpcodec.NewPacketizer()
	packetizer.SetPlan(rtpcodec.Plan{Parity: 1, Spread: 0b1})
	var depacketizer rtpcodec.Depacketizer

	for number := range 3 {
		now := time.Duration(number) * codec.FrameDuration
		frame, err := encoder.Encode(nil, pcm)
		if err != nil {
			log.Fatal(err)
		}
		packetizer.Add(now, 0, int64(number), frame)
		packet := rtpcodec.Packet{Sequence: uint16(number), Timestamp: rtpcodec.Timestamp(now), Payload: packetizer.Next(now, nil)}
		if number == 1 {
			continue
		}
		frames, err := depacketizer.Push(now, packet)
		if err != nil {
			log.Fatal(err)
		}
		for _, f := range frames {
			fmt.Println("frame", f.Number, "recovered:", f.Recovered)
		}
	}
	// Output:
	// frame 0 recovered: false
	// frame 2 recovered: false
	// frame 1 recovered: true
}
