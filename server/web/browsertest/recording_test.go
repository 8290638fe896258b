//go:build browser

package browsertest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/audiofile"
)

// A recording is 16 kHz mono.
type recording []int16

func speech(t testing.TB) recording {
	t.Helper()
	pcm, err := audiofile.ReadAll(speechFile)
	require.NoError(t, err)
	return pcm
}

// level is in dB below full scale.
func (r recording) level() float64 {
	energy := 1e-3
	for _, s := range r {
		energy += float64(s) * float64(s)
	}
	return 10 * math.Log10(energy/float64(len(r))/(1<<30))
}

func (r recording) isSpeech(t testing.TB) error {
	t.Helper()
	likeness, _ := r.match(speech(t))
	if level := r.level(); likeness < 0.8 || level < -40 || level > -12 {
		err := fmt.Errorf("the speech was not heard: %.0f dBFS, with a likeness of %.2f", level, likeness)
		t.Log(err)
		return err
	}
	return nil
}

func (r recording) isSilence() error {
	if level := r.level(); level > -55 {
		return fmt.Errorf("the speaker plays at %.0f dBFS, want silence", level)
	}
	return nil
}

// longestGap is the longest stretch without sound.
func (r recording) longestGap() (longest time.Duration) {
	var gap time.Duration
	for step := range slices.Chunk(r, loudnessStep) {
		if gap += loudnessStep * time.Second / codec.SampleRate; step.level() > -50 {
			gap = 0
		}
		longest = max(longest, gap)
	}
	return longest
}

// highBandChange is how much more high band r has than the same stretch of the speech, in dB.
func (r recording) highBandChange(t testing.TB) float64 {
	t.Helper()
	said := speech(t)
	_, start := r.match(said)
	return r.highBand(t) - slices.Concat(said, said)[start*codec.SampleRate/time.Second:][:len(r)].highBand(t)
}

// highBand is the level at 4-7 kHz against the whole, in dB. It starts a little
// above 4 kHz, where the low band's own filter has ended.
func (r recording) highBand(t testing.TB) float64 {
	t.Helper()
	path := filepath.Join(t.TempDir(), "recording.wav")
	require.NoError(t, audiofile.WriteAll(path, r))
	raw, err := exec.Command("sox", "-D", path, "-t", "raw", "-L", "-", "sinc", "-t", "100", "4400-7000").Output()
	require.NoError(t, err)
	band := make(recording, len(raw)/2)
	require.NoError(t, binary.Read(bytes.NewReader(raw), binary.LittleEndian, []int16(band)))
	return band.level() - r.level()
}

// match finds the stretch of the looped original whose loudness rises and falls
// most like r's. The likeness is 1 for a copy, and 0 for silence.
func (r recording) match(original recording) (likeness float64, start time.Duration) {
	heard, said := r.loudness(), slices.Concat(original, original).loudness()
	for i := range len(original) / loudnessStep {
		if c := correlation(heard, said[i:]); c > likeness {
			likeness, start = c, time.Duration(i*loudnessStep)*time.Second/codec.SampleRate
		}
	}
	return likeness, start
}

const (
	loudnessWindow = 60 * codec.SampleRate / 1000
	loudnessStep   = 5 * codec.SampleRate / 1000
)

func (r recording) loudness() (amplitudes []float64) {
	for ; len(r) >= loudnessWindow; r = r[loudnessStep:] {
		amplitudes = append(amplitudes, math.Pow(10, r[:loudnessWindow].level()/20))
	}
	return amplitudes
}

func correlation(x, y []float64) float64 {
	var sumX, sumY, xx, yy, xy float64
	for i := range x {
		sumX, sumY = sumX+x[i], sumY+y[i]
		xx, yy, xy = xx+x[i]*x[i], yy+y[i]*y[i], xy+x[i]*y[i]
	}
	n := float64(len(x))
	return (n*xy - sumX*sumY) / math.Sqrt(max((n*xx-sumX*sumX)*(n*yy-sumY*sumY), 1e-12))
}
