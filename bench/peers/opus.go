//go:build peers || corpus

package peers

/*
#cgo LDFLAGS: -lopus
#include <opus/opus.h>

// cgo cannot call a function with variable arguments.
static int set(OpusEncoder *encoder, int request, opus_int32 value) {
	return opus_encoder_ctl(encoder, request, value);
}
*/
import "C"

import (
	"fmt"
	"unsafe"

	"github.com/klms-voice/klms/codec"
)

const maxOpusBytes = 1275

// OpusVersion names the library that was loaded.
func OpusVersion() string { return C.GoString(C.opus_get_version_string()) }

// Opus is a setting of libopus: VOIP, variable rate, complexity 9, no DTX.
type Opus struct {
	Kbps int
	// FECLossPercent, if not 0, turns in-band FEC on for that expected loss.
	FECLossPercent int
}

// Code codes over a clean link.
func (o Opus) Code(pcm []int16) (Coded, error) {
	return o.CodeWithLoss(pcm, func(int) bool { return false })
}

// CodeWithLoss asks lost once about each packet, in order. With FEC, the
// decoder has the following packet at hand when it plays a lost one.
func (o Opus) CodeWithLoss(pcm []int16, lost func(packet int) bool) (Coded, error) {
	frames := Frames(pcm)
	packets, err := o.Encode(frames)
	if err != nil {
		return Coded{}, err
	}
	payloadBytes := 0
	for i, packet := range packets {
		payloadBytes += len(packet)
		if lost(i) {
			packets[i] = nil
		}
	}
	output := make([]int16, len(frames)*codec.FrameSamples)
	if err := o.Decode(output, packets); err != nil {
		return Coded{}, err
	}
	return coded(pcm, output, payloadBytes), nil
}

// Encode returns a packet for each frame.
func (o Opus) Encode(frames [][]int16) ([][]byte, error) {
	var status C.int
	encoder := C.opus_encoder_create(codec.SampleRate, 1, C.OPUS_APPLICATION_VOIP, &status)
	if status < 0 {
		return nil, opusError(status)
	}
	defer C.opus_encoder_destroy(encoder)
	for request, value := range map[C.int]int{
		C.OPUS_SET_BITRATE_REQUEST:          1000 * o.Kbps,
		C.OPUS_SET_COMPLEXITY_REQUEST:       9,
		C.OPUS_SET_INBAND_FEC_REQUEST:       min(o.FECLossPercent, 1),
		C.OPUS_SET_PACKET_LOSS_PERC_REQUEST: o.FECLossPercent,
	} {
		if status := C.set(encoder, request, C.opus_int32(value)); status < 0 {
			return nil, opusError(status)
		}
	}
	packets, buffer := make([][]byte, len(frames)), make([]byte, maxOpusBytes)
	for i, frame := range frames {
		n := C.opus_encode(encoder, (*C.opus_int16)(&frame[0]), codec.FrameSamples, (*C.uchar)(&buffer[0]), maxOpusBytes)
		if n < 0 {
			return nil, opusError(n)
		}
		packets[i] = append(packets[i], buffer[:n]...)
	}
	return packets, nil
}

// Decode writes a frame to output for each packet. A nil packet was lost.
func (o Opus) Decode(output []int16, packets [][]byte) error {
	var status C.int
	decoder := C.opus_decoder_create(codec.SampleRate, 1, &status)
	if status < 0 {
		return opusError(status)
	}
	defer C.opus_decoder_destroy(decoder)
	for i, packet := range packets {
		var fromNext C.int
		if packet == nil && o.FECLossPercent > 0 && i+1 < len(packets) {
			packet, fromNext = packets[i+1], 1
		}
		frame := output[i*codec.FrameSamples:][:codec.FrameSamples]
		data := (*C.uchar)(unsafe.SliceData(packet))
		if n := C.opus_decode(decoder, data, C.opus_int32(len(packet)), (*C.opus_int16)(&frame[0]), codec.FrameSamples, fromNext); n < 0 {
			return opusError(n)
		}
	}
	return nil
}

func opusError(status C.int) error {
	return fmt.Errorf("libopus: %s", C.GoString(C.opus_strerror(status)))
}
