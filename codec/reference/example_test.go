package reference_test

import (
	"fmt"
	"math"

	"github.com/klms-voice/klms/codec/reference"
)

// The paper's narrowband coder at 4 bits a sample, on a tone.
func ExampleADPCM() {
	tone := make([]float64, 2000)
	for i := range tone {
		tone[i] = 0.4 * math.Sin(float64(i)/3)
	}
	var signal, noise float64
	for i, decoded := range reference.ADPCM(tone, 4, reference.NewKLMS()) {
		signal += tone[i] * tone[i]
		noise += (decoded - tone[i]) * (decoded - tone[i])
	}
	fmt.Println("SNR above 20 dB:", 10*math.Log10(signal/noise) > 20)
	// Output: SNR above 20 dB: true
}
