package score

import (
	"math/bits"
	"math/cmplx"
	"time"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"

	"github.com/klms-voice/klms/internal/audiofile"
	"github.com/klms-voice/klms/internal/dsp"
)

func samplesIn(d time.Duration) int { return int(d / (time.Second / audiofile.SampleRate)) }

// Join strings clips into one stream, with a silent gap after each.
func Join(clips []Clip, gap time.Duration) []int16 {
	var stream []int16
	for _, clip := range clips {
		stream = append(append(stream, clip.PCM...), make([]int16, samplesIn(gap))...)
	}
	return stream
}

// Stream scores each utterance of a recording of Join(clips, gap). It finds
// each one by cross-correlation, up to maxShift either side of its own place.
func (s *Scorer) Stream(clips []Clip, gap time.Duration, recording []int16, maxShift time.Duration) ([]Scores, error) {
	starts := make([]int, len(clips))
	for i := 1; i < len(clips); i++ {
		starts[i] = starts[i-1] + len(clips[i-1].PCM) + samplesIn(gap)
	}
	return s.Clips(clips, func(i int, clip Clip) ([]int16, error) {
		return Align(clip.PCM, recording, starts[i], samplesIn(maxShift)), nil
	})
}

// Align returns the stretch of recording that best matches original, among
// those that start within maxShift samples of start.
func Align(original, recording []int16, start, maxShift int) []int16 {
	region := excerpt(recording, start-maxShift, len(original)+2*maxShift)
	size := 1 << bits.Len(uint(len(region)))
	fft := fourier.NewFFT(size)
	spectrum := fft.Coefficients(nil, dsp.Floats(excerpt(region, 0, size)))
	for i, c := range fft.Coefficients(nil, dsp.Floats(excerpt(original, 0, size))) {
		spectrum[i] *= cmplx.Conj(c)
	}
	shift := floats.MaxIdx(fft.Sequence(nil, spectrum)[:2*maxShift+1])
	return region[shift:][:len(original)]
}

// excerpt copies n samples from start on, with silence outside pcm.
func excerpt(pcm []int16, start, n int) []int16 {
	out := make([]int16, n)
	if start < len(pcm) && start > -n {
		copy(out[max(-start, 0):], pcm[max(start, 0):])
	}
	return out
}
