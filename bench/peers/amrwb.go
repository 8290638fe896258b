//go:build peers || corpus

package peers

// #cgo LDFLAGS: -lvo-amrwbenc -lopencore-amrwb
// #include <vo-amrwbenc/enc_if.h>
// #include <opencore-amrwb/dec_if.h>
import "C"

// An AMRMode is one of AMR-WB's nine rates.
type AMRMode int

// The modes, named for their bit/s.
const (
	AMR8850  AMRMode = 1
	AMR12650 AMRMode = 2
	AMR15850 AMRMode = 4
	AMR23850 AMRMode = 8
)

// Code codes with AMR-WB.
func (mode AMRMode) Code(pcm []int16) (Coded, error) {
	encoder, decoder := C.E_IF_init(), C.D_IF_init()
	defer C.E_IF_exit(encoder)
	defer C.D_IF_exit(decoder)
	var output []int16
	var packet [64]C.uchar
	payloadBytes := 0
	for _, frame := range Frames(pcm) {
		payloadBytes += int(C.E_IF_encode(encoder, C.int(mode), (*C.short)(&frame[0]), &packet[0], 0))
		C.D_IF_decode(decoder, &packet[0], (*C.short)(&frame[0]), 0)
		output = append(output, frame...)
	}
	return coded(pcm, output, payloadBytes), nil
}
