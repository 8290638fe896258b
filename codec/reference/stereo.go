package reference

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/cmplxs"
	"gonum.org/v1/gonum/floats"

	"github.com/klms-voice/klms/internal/dsp"
)

// CueRate is how many times a second the paper sends 5 bands of 5 + 3 + 2 bits: 1 kbit/s.
const CueRate = 20

const (
	bandRate    = 8000 // Hz
	stereoBands = 5
	phaseLevels = 8
	// diffusion delays the low band, in samples, to get a signal that has its
	// envelope and no coherence with it.
	diffusion = 23
)

var (
	// intensities are the 31 levels of Breebaart's parametric stereo, in dB.
	intensities = []float64{
		-50, -45, -40, -35, -30, -25, -22, -19, -16, -13, -10, -8, -6, -4, -2,
		0, 2, 4, 6, 8, 10, 13, 16, 19, 22, 25, 30, 35, 40, 45, 50,
	}
	coherences = []float64{0, 0.37, 0.84, 1}
)

// A cue describes one band of one frame of the high band, against the low band.
type cue struct{ intensity, phase, coherence uint8 }

// Wideband is the paper's whole codec for 16 kHz speech. codeLow codes its low band.
func Wideband(speech []float64, codeLow func([]float64) []float64) []float64 {
	low, high := Split(speech)
	low = codeLow(low)
	return Merge(low, ParametricHighBand(low, high, CueRate), len(speech))
}

// ParametricHighBand returns high as rebuilt from the decoded low band and the
// quantized intensity difference, phase difference and coherence of the two,
// measured cueRate times a second.
func ParametricHighBand(low, high []float64, cueRate int) []float64 {
	hop := bandRate / cueRate
	direct, spectra := dsp.STFT(low, hop), dsp.STFT(high, hop)
	diffuse := dsp.STFT(append(make([]float64, diffusion), low...), hop)
	for frame, spectrum := range spectra {
		for band := range stereoBands {
			from, to := band*len(spectrum)/stereoBands, (band+1)*len(spectrum)/stereoBands
			sent := measureCue(direct[frame][from:to], spectrum[from:to])
			sent.synthesize(spectrum[from:to], direct[frame][from:to], diffuse[frame][from:to])
		}
	}
	return dsp.InverseSTFT(spectra, len(high))
}

// tiny keeps ratios of silence finite.
const tiny = 1e-20

func measureCue(low, high []complex128) cue {
	lowEnergy, highEnergy := dsp.BinEnergy(low)+tiny, dsp.BinEnergy(high)+tiny
	cross := cmplxs.Dot(low, high) // conjugates low
	return cue{
		intensity: uint8(floats.NearestIdx(intensities, dsp.Decibels(lowEnergy/highEnergy))),
		phase:     uint8(int(math.Round(cmplx.Phase(cross)/(2*math.Pi)*phaseLevels)+phaseLevels) % phaseLevels),
		coherence: uint8(floats.NearestIdx(coherences, cmplx.Abs(cross)/math.Sqrt(lowEnergy*highEnergy))),
	}
}

// synthesize overwrites high.
func (c cue) synthesize(high, direct, diffuse []complex128) {
	coherence := coherences[c.coherence]
	cmplxs.ScaleTo(high, cmplx.Rect(coherence, 2*math.Pi*float64(c.phase)/phaseLevels), direct)
	cmplxs.AddScaled(high, complex(math.Sqrt(1-coherence*coherence), 0), diffuse)
	energy := dsp.BinEnergy(direct) * math.Pow(10, -intensities[c.intensity]/10)
	cmplxs.ScaleReal(math.Sqrt(energy/(dsp.BinEnergy(high)+tiny)), high)
}
