package resample

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func mustNew(tb testing.TB, from, to int) *Resampler {
	tb.Helper()
	r, err := New(from, to)
	if err != nil {
		tb.Fatal(err)
	}
	return r
}

func tone(hz float64, rate, samples, delay int) []float32 {
	x := make([]float32, samples)
	for i := range x {
		x[i] = float32(math.Sin(2 * math.Pi * hz * float64(i-delay) / float64(rate)))
	}
	return x
}

// errorDB compares the second halves, relative to a full-scale tone.
func errorDB(got, want []float32) float64 {
	var sum float64
	for i := len(got) / 2; i < len(got); i++ {
		sum += math.Pow(float64(got[i]-want[i]), 2)
	}
	return 10 * math.Log10(4*sum/float64(len(got)))
}

func TestTonesComeOutExactlyDelayed(t *testing.T) {
	for _, rate := range []int{8000, 11025, 16000, 22050, 44100, 47999, 48000, 192000} {
		for _, pair := range [][2]int{{rate, 16000}, {16000, rate}} {
			from, to := pair[0], pair[1]
			for _, fraction := range []float64{0.02, 0.5, 0.89} {
				hz := fraction * float64(min(from, to)) / 2
				r := mustNew(t, from, to)
				got := r.Process(nil, tone(hz, from, from/10, 0))
				limit := -75.0
				if len(r.places) == maxRows {
					limit = -55
				}
				if e := errorDB(got, tone(hz, to, len(got), r.Delay())); e > limit {
					t.Errorf("%d to %d Hz, tone at %.0f Hz: error %.1f dB", from, to, hz, e)
				}
			}
		}
	}
}

func TestNothingAliases(t *testing.T) {
	for _, hz := range []float64{8200, 9000, 15000, 21000} {
		got := mustNew(t, 44100, 16000).Process(nil, tone(hz, 44100, 4410, 0))
		if e := errorDB(got, make([]float32, len(got))); e > -78 {
			t.Errorf("%.0f Hz comes through at %.1f dB", hz, e)
		}
	}
}

func TestChunkSizesDoNotMatter(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	in := tone(1000, 44100, 30000, 0)
	r := mustNew(t, 44100, 16000)
	want := r.Process(nil, in)
	r.Reset()
	var got []float32
	for fed := 0; fed < len(in); {
		n := min(random.IntN(1500), len(in)-fed)
		got = r.Process(got, in[fed:fed+n])
		fed += n
		if due := (fed*16000 + 44099) / 44100; len(got) != due {
			t.Fatalf("%d samples out after %d in, want %d", len(got), fed, due)
		}
	}
	if !slices.Equal(got, want) {
		t.Error("chunked output differs")
	}
}

func TestProcessDoesNotAllocate(t *testing.T) {
	r, in, out := mustNew(t, 16000, 44100), make([]float32, 2000), make([]float32, 0, 6000)
	if n := testing.AllocsPerRun(5, func() { r.Process(out, in) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestPCMRoundsAndClips(t *testing.T) {
	pcm := []int16{-32768, -1, 0, 1, 32767}
	got := AppendPCM(nil, append(AppendFloat(nil, pcm), -3, 3, 0.6/32768))
	if want := slices.Concat(pcm, []int16{-32768, 32767, 1}); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func BenchmarkOneSecond(b *testing.B) {
	for _, pair := range [][2]int{{48000, 16000}, {16000, 44100}} {
		b.Run(fmt.Sprint(pair[0], "to", pair[1]), func(b *testing.B) {
			r, in, out := mustNew(b, pair[0], pair[1]), tone(440, pair[0], pair[0], 0), make([]float32, 0, pair[1])
			for b.Loop() {
				r.Process(out, in)
			}
		})
	}
}
