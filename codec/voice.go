package codec

import (
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/mdct"
)

const (
	// The noise floor is the least smoothed power of the last two seconds, kept
	// as the minima of eight spans.
	floorSpans      = 8
	floorSpanFrames = 13
	// speechMargin is how far above the floor speech lies, in octaves of power
	// beyond noiseAllowance, summed over the bands.
	speechMargin = 2
	// noiseAllowance is how far steady noise swings above its own minimum.
	noiseAllowance = 1.6
	// Power below audible (about -80 dBFS) is never speech. Power above loud
	// (about -30 dBFS) is never only background, nor is a held note above
	// about -50 dBFS.
	audiblePower = 12
	notePower    = 1e4
	loudPower    = 1e6
	// hangoverFrames keeps the quiet ends of words, and the gaps between them.
	hangoverFrames = 15
)

// voiceBands gives the band and the groups of each part of the spectrum that is judged.
var voiceBands = [...]struct{ band, from, to int }{
	{0, 0, 3}, {0, 3, 6}, {0, 6, 11}, {0, 11, 20}, {1, 0, 15},
}

// A voiceDetector tells speech from background by how far it stands above the noise floor.
type voiceDetector struct {
	frames   int
	smoothed [len(voiceBands)]float32
	minima   [len(voiceBands)][floorSpans]float32
	hangover int
}

func (v *voiceDetector) speaking() bool { return v.hangover > 0 }

func (v *voiceDetector) listen(energies *[2]mdct.Energies) {
	var margin, total float32
	for i, part := range voiceBands {
		var energy float32
		for b := range mdct.Blocks {
			energy += energies[part.band].Sum(b, part.from, part.to)
		}
		total += energy / (mdct.Blocks * mdct.Bins)
		power := energy/float32(mdct.Blocks*mdct.GroupBins*(part.to-part.from)) + 1
		margin += max(dsp.Log2(power/v.floor(i, power))-noiseAllowance, 0)
	}
	v.frames = v.frames%(floorSpans*floorSpanFrames) + 1
	if total > loudPower || total > notePower && isNote(&energies[0], total) || total > audiblePower && margin > speechMargin {
		v.hangover = hangoverFrames
	} else if v.hangover > 0 {
		v.hangover--
	}
}

// isNote reports whether a third of the power lies in one group of bins, above the rumble and hum.
func isNote(low *mdct.Energies, power float32) bool {
	for g := 2; g < mdct.Groups; g++ {
		if low[g]+low[mdct.Groups+g] > power*mdct.Blocks*mdct.Bins/3 {
			return true
		}
	}
	return false
}

// floor takes in a band's power and returns its noise floor. A stream starts
// with a low floor, as it may well start in the middle of a word.
func (v *voiceDetector) floor(band int, power float32) float32 {
	if v.frames == 0 {
		v.smoothed[band] = power
	}
	v.smoothed[band] = dsp.Mix(v.smoothed[band], power, 0.4)
	span := &v.minima[band][v.frames/floorSpanFrames%floorSpans]
	if v.frames%floorSpanFrames == 0 || v.smoothed[band] < *span {
		*span = v.smoothed[band]
	}
	floor := *span
	for _, least := range v.minima[band] {
		floor = min(floor, least)
	}
	return max(floor, audiblePower/4)
}
