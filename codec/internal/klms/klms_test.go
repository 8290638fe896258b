package klms

import (
	"math"
	"math/rand/v2"
	"slices"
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
		filter.Run([]float32{float32(x - got)}, &settings)
		past = append([]float64{x}, past[:Order-1]...)
		signal, residual = signal+x*x, residual+(x-got)*(x-got)
	}
	if residual > signal/2 {
		t.Errorf("the residual has %.2f of the signal's energy", residual/signal)
	}
}

var lively = Settings{Step: 0.3, Tracking: 0.02, Floor: 0.01, Quadratic: 1, Limit: 1}

// after steps a filter in pure Go.
func after(f Filter, miss float32) Filter {
	var o outlook
	o.set(&f, &lively)
	f.follow(&f, &o, miss, &lively)
	return f
}

func TestRunAgreesWithItsTwinBitForBit(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	var filter, twin Filter
	for run := range 300 {
		misses, want := make([]float32, 1+run%MaxRun), []float32{}
		for n := range misses {
			misses[n] = float32(random.NormFloat64() * float64(run%10) / 10)
			twin = after(twin, misses[n])
			want = append(want, twin.past[0])
		}
		if filter.Run(misses, &lively); filter != twin || !slices.Equal(misses, want) {
			t.Fatalf("run %d: %v, the twin %v", run, misses, want)
		}
	}
}

func TestEachLaneOfABankIsAFilterBitForBit(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	var bank Bank
	var twins [dsp.Lanes]Filter
	twins[0].Run([]float32{0.1, -0.3, 0.2, 0.4}, &lively)
	bank.Start(&twins[0])
	for n := range 5000 {
		var parents dsp.Indexes
		var misses dsp.Vector
		old := twins
		for i := range twins {
			parents[i], misses[i] = random.Int32N(int32(min(7*n+1, dsp.Lanes))), float32(random.NormFloat64()*float64(n%200)/200)
			twins[i] = after(old[parents[i]], misses[i])
		}
		bank.Step(&parents, &misses, &lively)
		for i, want := range twins {
			var got Filter
			if bank.Take(&got, i); got != want || bank.Predictions()[i] != want.prediction {
				t.Fatalf("sample %d, lane %d: predicted %v, the twin %v", n, i, got.prediction, want.prediction)
			}
		}
	}
}
