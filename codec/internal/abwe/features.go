package abwe

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/frame"
	"github.com/klms-voice/klms/codec/internal/lowband"
	"github.com/klms-voice/klms/codec/internal/mdct"
)

const (
	featureBands = 10
	// Inputs is the number of features.
	Inputs = 6*featureBands + 2*lowband.Subframes + 4

	// recentShare gives the running spectrum a memory of about a syllable.
	recentShare = 0.2
	// The talker's spectrum remembers about a second of speech.
	talkerMemory = 0.98
)

// featureEdges gives the first group of each band of the low band. They are
// narrow at the bottom, for voicing, and at the top, where the high band begins.
var featureEdges = [featureBands + 1]int{0, 1, 2, 4, 6, 9, 12, 15, 17, 19, mdct.Groups}

type bandLevels [featureBands]float32

// Features is what the network sees of a frame. Its levels, and the network's
// outputs, are relative to Level.
type Features struct {
	Level  float32
	Values [Inputs]float32
}

// A Listener derives features from a stream of decoded cores.
type Listener struct {
	started          bool
	previous, recent bandLevels
	// The talker's mean spectrum, in which loud frames count for more.
	talker       bandLevels
	talkerWeight float32
}

// Listen sets x to the features of the next frame, whose decoded core is core.
func (l *Listener) Listen(x *Features, core *mdct.Spectrum, f *frame.Frame) {
	var blocks [mdct.Blocks]bandLevels
	var stated, both bandLevels
	energies := core.Energies()
	x.Level = 0
	for i := range featureBands {
		first, end := featureEdges[i], featureEdges[i+1]
		middle := (first + end) / 2
		for b := range blocks {
			// Where the pulses left the signal out, the frame still says how much there was.
			at := b*mdct.Groups + middle
			missing := float32(dsp.Exp2(2*f.Envelope.Error[at]) * f.Envelope.Uncoded[at])
			blocks[b][i] = float32(0.5 * dsp.Log2(energies.Sum(b, first, end)/float32((end-first)*mdct.GroupBins)+missing+0.01))
		}
		stated[i] = float32(0.5 * (f.Envelope.Signal[middle] + f.Envelope.Signal[mdct.Groups+middle]))
		both[i] = float32(0.5 * (blocks[0][i] + blocks[1][i]))
		x.Level += both[i] / featureBands
	}
	if !l.started {
		l.started, l.previous, l.recent = true, both, both
	}
	weight := dsp.Exp2(x.Level)
	l.talkerWeight = float32(talkerMemory*l.talkerWeight) + weight
	for i, level := range both {
		l.talker[i] = dsp.Mix(l.talker[i], level, weight/l.talkerWeight)
	}

	values := x.Values[:0]
	for _, levels := range [...]*bandLevels{&blocks[0], &blocks[1], &stated, &l.previous, &l.recent, &l.talker} {
		for _, level := range levels {
			values = append(values, float32(0.5*(level-x.Level)))
		}
	}
	var lag, backward float32
	for s := range lowband.Subframes {
		values = append(values, f.Low.PitchGain(s), float32(0.5*(f.Low.LogExcitation(s)-x.Level)))
		lag = max(lag, float32(f.Low.Lags[s])/64)
	}
	if f.Low.Kind == lowband.Backward {
		backward = 1
	}
	_ = append(values, lag, backward, float32(0.25*x.Level)-1.5, float32(0.5*(f.Low.LogStep()-x.Level)))

	l.previous = blocks[mdct.Blocks-1]
	for i, level := range both {
		l.recent[i] = dsp.Mix(l.recent[i], level, recentShare)
	}
}
