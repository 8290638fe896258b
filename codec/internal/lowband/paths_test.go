package lowband

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/lpc"
)

func TestExtendAgreesWithItsTwinBitForBit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for trial := range 200 {
		p := paths{predictor: lpc.Predictor{0.9, -0.4, 11: 0.05}, perStep: 0.7, unit: 5, stepInUnits: 1 / 3.5}
		for i := range p.weights {
			p.weights[i] = float32(0.1 * random.NormFloat64())
		}
		twin, costs := p, new(prices)
		costs.set(tablesOfScale(trial%(2*pulseScales)), 0.5)
		for n := range frameSamples {
			var predictions dsp.Vector
			for i := range predictions {
				predictions[i] = float32(0.1 * random.NormFloat64())
			}
			wanted, forgiven := float32(random.NormFloat64()*math.Exp2(float64(trial%16-3))), random.Float32()
			var got, want choice
			p.extend(&got, &predictions, costs, wanted, forgiven)
			twin.extendGo(&want, &predictions, costs, wanted, forgiven)
			if got != want || p != twin {
				t.Fatalf("trial %d, sample %d: chose %v, the twin %v", trial, n, got, want)
			}
		}
	}
}
