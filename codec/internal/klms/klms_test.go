package klms

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/reference"
)

func TestFilterEqualsTheDictionaryForm(t *testing.T) {
	settings := Settings{Step: 0.05, Tracking: 0.01, Floor: 1e-3, Quadratic: 1, Limit: 10}
	filter := Filter{power: 1}
	dictionary := reference.KLMS{Adaptation: reference.Adaptation{Step: 0.05, Forgetting: 0.99, Variance: 1, Floor: 1e-3}}

	random, past := rand.New(rand.NewPCG(1, 1)), make([]float64, Order)
	var signal, residual float64
	for n := range 4000 {
		// A resonance with a quadratic term, so that both parts of the kernel have work.
		x := 1.1*past[0] - 0.7*past[1] + 0.3*past[0]*past[2] + 0.1*random.NormFloat64()
		want, got := dictionary.Predict(past), float64(filter.prediction)
		if math.Abs(got-want) > 1e-5 {
			t.Fatalf("sample %d: predicted %v, the dictionary %v", n, got, want)
		}
		dictionary.Update(x - want)
		filter.Step(float32(x-got), &settings)
		past = append([]float64{x}, past[:Order-1]...)
		signal, residual = signal+x*x, residual+(x-got)*(x-got)
	}
	if residual > signal/2 {
		t.Errorf("the residual has %.2f of the signal's energy", residual/signal)
	}
}

func TestBankAgreesWithItsTwinBitForBit(t *testing.T) {
	settings := Settings{Step: 0.3, Tracking: 0.02, Floor: 0.01, Quadratic: 1, Limit: 1}
	random := rand.New(rand.NewPCG(2, 2))
	var filter Filter
	for range 100 {
		filter.Step(float32(0.2*random.NormFloat64()), &settings)
	}
	var bank, twin Bank
	bank.Fill(&filter)
	for i := range dsp.Lanes {
		twin.filters[0][i] = filter
	}
	for n := range 5000 {
		var parents dsp.Indexes
		var misses dsp.Vector
		for i := range dsp.Lanes {
			parents[i], misses[i] = random.Int32N(dsp.Lanes), float32(random.NormFloat64()*float64(n%200)/200)
		}
		bank.Step(&parents, &misses, &settings)
		twin.stepFilters(&parents, &misses, &settings)
		if *bank.Predictions() != *twin.Predictions() {
			t.Fatalf("sample %d: %v, the twin %v", n, *bank.Predictions(), *twin.Predictions())
		}
	}
}
