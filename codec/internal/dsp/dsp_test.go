package dsp

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestFunctionsKeepTheirStatedAccuracy(t *testing.T) {
	for x := float32(-30); x < 30; x += 0.0137 {
		wide := float64(x)
		if got := float64(Exp2(x)); math.Abs(got/math.Exp2(wide)-1) > 1e-4 {
			t.Fatalf("Exp2(%v) = %v", x, got)
		}
		if got := float64(Log2(float32(math.Exp2(wide)))); math.Abs(got-wide) > 1e-4 {
			t.Fatalf("Log2(2^%v) = %v", x, got)
		}
		if got := float64(CosPi(x)); math.Abs(got-math.Cos(math.Pi*wide)) > 3e-7 {
			t.Fatalf("CosPi(%v) = %v", x, got)
		}
		if got := Round(x * 1000); got != int(math.RoundToEven(float64(x*1000))) {
			t.Fatalf("Round(%v) = %v", x*1000, got)
		}
	}
}

func TestCombineAndItsTwinMatchThePlainLoopBitForBit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	fill := func(n int) []float32 {
		x := make([]float32, n)
		for i := range x {
			x[i] = float32(random.NormFloat64())
		}
		return x
	}
	for size := 1; size < 260; size++ {
		stride, weights := 1+random.IntN(size), fill(1+random.IntN(40))
		rows, want := fill(len(weights)*stride+size), make([]float32, size)
		for j := range want {
			for i, w := range weights {
				want[j] += float32(w * rows[i*stride+j])
			}
		}
		got, twin := fill(size), fill(size&^7)
		Combine(got, weights, rows, stride)
		combineEightsGo(twin, weights, rows, stride)
		if !slices.Equal(got, want) || !slices.Equal(twin, want[:len(twin)]) {
			t.Fatalf("%d outputs of %d weights differ", size, len(weights))
		}
	}
}

func TestElementwiseKernelsMatchTheirFunctionsBitForBit(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	x := make([]float32, 10003)
	for i := range x {
		x[i] = 200*random.Float32() - 100
	}
	powers, products := slices.Clone(x), make([]float32, len(x))
	Exp2s(powers)
	logs := slices.Clone(powers)
	Log2s(logs)
	Multiply(products, x, powers)
	Rectify(products)
	for i := range x {
		if powers[i] != Exp2(x[i]) || logs[i] != Log2(powers[i]) || products[i] != max(x[i]*powers[i], 0) {
			t.Fatalf("for %v the kernels give %v, %v and %v", x[i], powers[i], logs[i], products[i])
		}
	}
}
