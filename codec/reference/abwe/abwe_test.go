package abwe

import (
	"bytes"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/klms-voice/klms/bench/score"
	"github.com/klms-voice/klms/internal/dsp"
	"github.com/klms-voice/klms/internal/testsignal"
)

func TestLineSpectralPairsAreRoots(t *testing.T) {
	low, frames := Analyze(dsp.Floats(testsignal.Speech(1, time.Second)))
	for i := range frames {
		m := modelAt(low, i)
		pairs := lineSpectralPairs(m)
		if len(pairs) != lpcOrder {
			t.Fatalf("frame %d: %d pairs", i, len(pairs))
		}
		for k, omega := range pairs {
			// The sum polynomial has the even roots, and the difference the odd ones.
			polynomial := func(omega float64) (value float64) {
				for n, a := range m.A {
					value += a * math.Cos(omega*((lpcOrder+1)/2.0-float64(n))-float64(k%2)*math.Pi/2)
				}
				return value
			}
			if polynomial(omega-0.005)*polynomial(omega+0.005) > 0 {
				t.Errorf("frame %d: pair %d at %.3f is no root", i, k, omega)
			}
		}
	}
}

func TestTrueEnvelopesGiveTheHighBandBack(t *testing.T) {
	pcm := testsignal.Speech(2, 2*time.Second)
	output := dsp.PCM(Synthesize(Analyze(dsp.Floats(pcm))))
	if lsd, snr := score.HighBandLSD(pcm, output), score.LowBandSNR(pcm, output); !(lsd < 3.55 && snr > 40) {
		t.Errorf("LSD %.1f dB, low-band SNR %.1f dB", lsd, snr)
	}
}

func TestTrainingLearnsFromTheFeatures(t *testing.T) {
	_, training := Analyze(dsp.Floats(testsignal.Speech(3, 20*time.Second)))
	low, truth := Analyze(dsp.Floats(testsignal.Speech(3, 25*time.Second))[20*16000:])
	errorWith := func(states int) (sum float64) {
		trained, err := Train(training, states)
		if err != nil {
			t.Fatal(err)
		}
		var file bytes.Buffer
		if err := trained.Save(&file); err != nil {
			t.Fatal(err)
		}
		model, err := Load(&file)
		if err != nil {
			t.Fatal(err)
		}
		for i, f := range model.Estimate(low) {
			sum += floats.Distance(f.Frequency, truth[i].Frequency, 2) + floats.Distance(f.Time, truth[i].Time, 2)
		}
		return sum
	}
	// One state can only answer with the mean.
	if eight, one := errorWith(8), errorWith(1); !(eight < one/2) {
		t.Errorf("the error is %.0f with eight states and %.0f with one", eight, one)
	}
}

func TestTheShippedModelHasThePublishedSize(t *testing.T) {
	model, err := Trained()
	if err != nil {
		t.Fatal(err)
	}
	for dimensions, e := range map[int]estimator{16: model.Time, 12: model.Frequency} {
		got := [4]int{len(e.Codebook), len(e.Codebook[0]), len(e.Densities[0]), len(e.Densities[0][0].Mean)}
		if want := [4]int{128, dimensions, 8, 26}; got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestSmoothAveragesEstimatesNotItsOwnOutput(t *testing.T) {
	frames := func(values ...float64) (all []Frame) {
		for _, v := range values {
			all = append(all, Frame{Time: []float64{v}, Frequency: []float64{-v}})
		}
		return all
	}
	if got := Smooth(frames(4, 8, 0)); !reflect.DeepEqual(got, frames(4, 6, 4)) {
		t.Errorf("got %v", got)
	}
}

func TestInformationOfGaussians(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, correlation := range []float64{0, 0.9} {
		var x, y [][]float64
		for range 2000 {
			a, b := random.NormFloat64(), random.NormFloat64()
			x = append(x, []float64{4 * a, random.NormFloat64()})
			y = append(y, []float64{correlation*a + math.Sqrt(1-correlation*correlation)*b})
		}
		if got, want := MutualInformation(x, y), -math.Log2(1-correlation*correlation)/2; math.Abs(got-want) > 0.15 {
			t.Errorf("correlation %v: %.2f bits in common, want %.2f", correlation, got, want)
		}
		if got, want := Entropy(x), math.Log2(2*math.Pi*math.E*4); math.Abs(got-want) > 0.15 {
			t.Errorf("entropy %.2f bits, want %.2f", got, want)
		}
	}
}
