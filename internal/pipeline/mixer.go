package pipeline

import "math"

// limiterRelease is the share of its reduction that the limiter gives up per
// sample: most of it in 100 ms.
const limiterRelease = 1.0 / 1600

// A Mixer adds voices, and turns them down where they would clip.
type Mixer struct{ reduction float64 }

// Mix fills pcm with what the talkers last rendered.
func (m *Mixer) Mix(pcm []int16, talkers []*Talker) {
	if len(talkers) == 1 && m.reduction == 0 {
		copy(pcm, talkers[0].pcm)
		return
	}
	for i := range pcm {
		sum := 0
		for _, t := range talkers {
			sum += int(t.pcm[i])
		}
		if sum > math.MaxInt16 || sum < math.MinInt16 {
			m.reduction = max(m.reduction, 1-math.MaxInt16/math.Abs(float64(sum)))
		}
		if m.reduction > 0 {
			sum = int(float64(sum) * (1 - m.reduction))
			if m.reduction *= 1 - limiterRelease; m.reduction < 1e-4 {
				m.reduction = 0
			}
		}
		pcm[i] = int16(sum)
	}
}
