package reference_test

import (
	"fmt"
	"math"

	"github.com/klms-voice/klms/codec/reference"
)

// The paper's narrowband coder at 4 bits a sample, on a tone that swells and fades.
func ExampleADPCM() {
	tone := make([]float64, 8000)
	for i := range tone {
		tone[i] = 0.2 * math.Sin(float64(i)/3) * math.Sin(math.Pi*float64(i)/8000)
	}
	var signal, noise float64
	for i, decoded := range reference.ADPCM(tone, 4, reference.NewKLMS()) {
		signal += tone[i] * tone[i]
		noise += (decoded - tone[i]) * (decoded - tone[i])
	}
	fmt.Printf("SNR %.0f dB\n", 10*math.Log10(signal/noise))
	// Output: SNR 61 dB
}
