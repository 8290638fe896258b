package main

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/klms-voice/klms/codec/internal/qmf"
)

// designQMF finds a symmetric low-pass filter H with |H(ω)|² + |H(π-ω)|² = 1
// and little energy in its stop band. The first condition is quadratic, so
// each round solves it by least squares around the last round's filter.
func designQMF(_ []recording, out *source) {
	const (
		half       = qmf.Taps / 2
		points     = 1024
		stopEdge   = 0.57 * math.Pi
		stopWeight = 0.3
	)
	basis := func(omega float64) *mat.VecDense {
		v := mat.NewVecDense(half, nil)
		for i := range half {
			v.SetVec(i, 2*math.Cos(omega*(float64(i)+0.5)))
		}
		return v
	}
	h := mat.NewVecDense(half, nil) // from the centre outwards
	h.SetVec(0, 0.5)
	for range 100 {
		system, wanted := mat.NewDense(2*points, half, nil), mat.NewVecDense(2*points, nil)
		for p := range points {
			omega := math.Pi / 2 * float64(p) / (points - 1)
			pass, mirror := basis(omega), basis(math.Pi-omega)
			pass.ScaleVec(mat.Dot(pass, h), pass)
			pass.AddScaledVec(pass, mat.Dot(mirror, h), mirror)
			system.SetRow(p, pass.RawVector().Data)
			wanted.SetVec(p, 1)

			stop := basis(stopEdge + (math.Pi-stopEdge)*float64(p)/(points-1))
			stop.ScaleVec(stopWeight, stop)
			system.SetRow(points+p, stop.RawVector().Data)
		}
		var solved mat.VecDense
		if err := solved.SolveVec(system, wanted); err != nil {
			panic(err) // the system is fixed, and has full rank
		}
		h.AddVec(h, &solved)
		h.ScaleVec(0.5, h)
	}
	even := make([]float64, half)
	for i := range even {
		even[i] = h.AtVec(max(2*i-half, half-1-2*i))
	}
	out.declare("QMF", "is the even taps of the band-splitting filter.", "[]float32"+list(even, 7))
}
