//go:build corpus

package reference

import (
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/klms-voice/klms/bench/score"
	"github.com/klms-voice/klms/internal/dsp"
)

func TestKLMSComesWithin1Point5dBOfTable1(t *testing.T) {
	clips, err := score.Corpus("dev")
	if err != nil {
		t.Fatal(err)
	}
	for bits, published := range map[int]float64{3: 19.2107, 4: 24.0261, 5: 28.2057, 6: 32.3236} {
		snrs, _ := score.Map(clips, func(_ int, clip score.Clip) (float64, error) {
			x := Narrowband(dsp.Floats(clip.PCM))
			return dsp.SNR(x, ADPCM(x, bits, NewKLMS())), nil
		})
		if snr := stat.Mean(snrs, nil); !(snr >= published-1.5) {
			t.Errorf("%d bits: %.2f dB, against the paper's %.2f", bits, snr, published)
		}
	}
}
