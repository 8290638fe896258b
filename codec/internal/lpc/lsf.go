package lpc

import "github.com/klms-voice/klms/codec/internal/dsp"

// LSF is a predictor as line spectral frequencies: the roots of
// A(z) ± z^-(Order+1) A(1/z), rising from 0 to 1 (4 kHz).
type LSF [Order]float32

const (
	pairs = Order / 2
	// gridSteps sets the resolution of the search for roots: 16 Hz.
	gridSteps = 256
	gridSize  = gridSteps + 8
	// minGap keeps frequencies 24 Hz apart, which keeps the filter stable.
	minGap = 0.006
)

// grid[k][g] is cos(kω) at each searched frequency.
var grid = func() (m [(pairs + 1) * gridSize]float32) {
	for i := range m {
		m[i] = dsp.CosPi(float32(i/gridSize*(i%gridSize)%(2*gridSteps)) / gridSteps)
	}
	return m
}()

// Flat returns the frequencies of a predictor that predicts nothing.
func Flat() (lsf LSF) {
	for i := range lsf {
		lsf[i] = float32(i+1) / (Order + 1)
	}
	return lsf
}

// LSF finds the line spectral frequencies of p.
func (p *Predictor) LSF() LSF {
	for widened := *p; ; widened = widened.Widened(0.98) {
		if lsf, ok := widened.roots(); ok {
			return lsf
		}
	}
}

// roots fails when two roots of one polynomial fall between grid points.
func (p *Predictor) roots() (lsf LSF, ok bool) {
	a := p.ErrorFilter()
	for which, sign := range [2]float32{1, -1} {
		// The polynomial without its trivial root, as a series of cosines.
		series := [pairs + 1]float32{pairs: 1}
		for i := 1; i <= pairs; i++ {
			series[pairs-i] = a[i] + float32(sign*(a[Order+1-i]-series[pairs-i+1]))
		}
		series[0] /= 2
		var value [gridSize]float32
		dsp.Combine(value[:], series[:], grid[:], gridSize)
		found := which
		for g := 0; g < gridSteps && found < Order; g++ {
			if (value[g] < 0) != (value[g+1] < 0) {
				lsf[found] = (float32(g) + value[g]/(value[g]-value[g+1])) / gridSteps
				found += 2
			}
		}
		if found < Order {
			return lsf, false
		}
	}
	return lsf, true
}

// Stabilize moves frequencies that are out of order or too close.
func (lsf *LSF) Stabilize() {
	floor := float32(0)
	for i := range lsf {
		floor = dsp.Clamp(lsf[i], floor+minGap, 1-float32(minGap*float32(Order-i)))
		lsf[i] = floor
	}
}

// Sensitivity estimates how much an error in each frequency moves the
// spectrum: most where its neighbours are near.
func (lsf *LSF) Sensitivity() (weights LSF) {
	below := 1 / (lsf[0] + minGap)
	for i := range lsf {
		next := float32(1)
		if i+1 < Order {
			next = lsf[i+1]
		}
		above := 1 / (dsp.Abs(next-lsf[i]) + minGap)
		weights[i], below = below+above, above
	}
	return weights
}

// Predictor converts back.
func (lsf *LSF) Predictor() (p Predictor) {
	var product [2][Order + 3]float32 // two leading zeros, then each polynomial
	for which := range product {
		poly := &product[which]
		poly[2] = 1
		for k := range pairs {
			middle := float32(-2 * dsp.CosPi(lsf[2*k+which]))
			for i := 2*k + 4; i > 2; i-- {
				poly[i] += float32(middle*poly[i-1]) + poly[i-2]
			}
		}
	}
	sum, difference := &product[0], &product[1]
	for i := range p {
		p[i] = -0.5 * ((sum[i+3] + sum[i+2]) + (difference[i+3] - difference[i+2]))
	}
	return p
}
