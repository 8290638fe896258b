//go:build wasip1

// Command wasm is the page's WebAssembly module. assets/klms/pipeline.js
// describes its exports from the other side.
package main

import (
	"unsafe"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/link"
	"github.com/klms-voice/klms/internal/resample"
	"github.com/klms-voice/klms/rtpcodec"
	"github.com/klms-voice/klms/server/web/internal/bridge"
)

// Calls carry only numbers, so their data goes in and out through these.
var (
	bytes   [4096]byte
	samples [len(bytes)]float32
	status  bridge.Status
)

var (
	sender   *bridge.Sender
	receiver *bridge.Receiver
	decoder  *codec.Decoder
)

func main() {}

// must ends the call: JavaScript gets the panic as an exception.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

//go:wasmexport bytesAddress
func bytesAddress() unsafe.Pointer { return unsafe.Pointer(&bytes) }

//go:wasmexport samplesAddress
func samplesAddress() unsafe.Pointer { return unsafe.Pointer(&samples) }

//go:wasmexport statusAddress
func statusAddress() unsafe.Pointer { return unsafe.Pointer(&status) }

//go:wasmexport capacity
func capacity() int32 { return int32(len(bytes)) }

//go:wasmexport startSender
func startSender(sampleRate int32) { sender = must(bridge.NewSender(int(sampleRate))) }

//go:wasmexport setBackward
func setBackward(on bool) { sender.SetBackward(on) }

//go:wasmexport encode
func encode(length int32) int32 { return int32(copy(bytes[:], must(sender.Encode(samples[:length])))) }

//go:wasmexport control
func control(length int32) {
	_ = sender.Control(bytes[:length]) // an unreadable plan leaves the last one in force
}

//go:wasmexport startReceiver
func startReceiver(sampleRate int32) { receiver = must(bridge.NewReceiver(int(sampleRate))) }

//go:wasmexport setABWE
func setABWE(on bool) { receiver.SetABWE(on) }

//go:wasmexport impair
func impair(loss, kbps float64) { receiver.Impair(link.Config{Loss: loss, Kbps: kbps}) }

//go:wasmexport push
func push(now float64, ssrc, sequence, timestamp uint32, length int32) {
	packet := rtpcodec.Packet{SSRC: ssrc, Sequence: uint16(sequence), Timestamp: timestamp, Payload: bytes[:length]}
	_ = receiver.Push(bridge.Time(now), packet) // the frames of a damaged packet are concealed
}

//go:wasmexport play
func play(now float64, length int32) { receiver.Play(bridge.Time(now), samples[:length]) }

//go:wasmexport feedback
func feedback(now float64) int32 { return int32(copy(bytes[:], receiver.Feedback(bridge.Time(now)))) }

//go:wasmexport updateStatus
func updateStatus(now float64) int32 {
	last := status
	if status = receiver.Status(bridge.Time(now)); status == last {
		return 0
	}
	return int32(unsafe.Sizeof(status) / unsafe.Sizeof(status.Layers))
}

// The bare decoder is exported so that the golden vectors can check this very module.

//go:wasmexport startDecoder
func startDecoder() { decoder = codec.NewDecoder() }

//go:wasmexport decode
func decode(length int32, lost bool) {
	var pcm [codec.FrameSamples]int16
	if lost {
		_ = decoder.Conceal(pcm[:])
	} else {
		_ = decoder.Decode(pcm[:], bytes[:length]) // a damaged frame is concealed
	}
	resample.AppendFloat(samples[:0], pcm[:])
}
