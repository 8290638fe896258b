// Package score measures decoded speech against its original: PESQ, low-band
// SNR, high-band log-spectral distance and level. docs/quality.md defines them.
package score

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/klms-voice/klms/internal/audiofile"
)

// A Clip is one utterance at 16 kHz.
type Clip struct {
	Name string
	PCM  []int16
}

// Load reads the WAV and FLAC files in and below folder, in order of name.
func Load(folder string) ([]Clip, error) {
	paths, err := audiofile.List(folder)
	if err != nil {
		return nil, err
	}
	clips := make([]Clip, len(paths))
	for i, path := range paths {
		clips[i].Name = path
	}
	return Map(clips, func(_ int, clip Clip) (Clip, error) {
		pcm, err := audiofile.ReadAll(clip.Name)
		return Clip{clip.Name, pcm}, err
	})
}

// Corpus loads dev, train or noise from the folder that $KLMS_SPEECH names.
func Corpus(part string) ([]Clip, error) {
	root := os.Getenv("KLMS_SPEECH")
	if root == "" {
		return nil, errors.New("set KLMS_SPEECH to a folder that holds dev, train and noise")
	}
	return Load(filepath.Join(root, part))
}

// Map calls f for every clip, on all cores, and returns the results in order.
func Map[T any](clips []Clip, f func(i int, clip Clip) (T, error)) ([]T, error) {
	results := make([]T, len(clips))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, clip := range clips {
		group.Go(func() (err error) {
			results[i], err = f(i, clip)
			if err != nil && !strings.Contains(err.Error(), clip.Name) {
				err = fmt.Errorf("%s: %w", clip.Name, err)
			}
			return err
		})
	}
	return results, group.Wait()
}

// Scores holds the measures of one clip, or their means. All but PESQ are in dB.
type Scores struct {
	PESQ       float64
	LowBandSNR float64
	LSD        float64
	Level      float64
}

func (s Scores) String() string {
	return fmt.Sprintf("PESQ-WB %.3f, low-band SNR %.2f dB, LSD %.2f dB, level %+.2f dB", s.PESQ, s.LowBandSNR, s.LSD, s.Level)
}

// Score takes every measure of an output that is aligned with original and as long.
func (s *Scorer) Score(original, output []int16) (Scores, error) {
	pesq, err := s.PESQ(original, output)
	if err != nil {
		return Scores{}, err
	}
	return Scores{pesq, LowBandSNR(original, output), HighBandLSD(original, output), LevelDifference(original, output)}, nil
}

// Clips passes every clip through system, on all cores, and scores what comes out.
func (s *Scorer) Clips(clips []Clip, system func(i int, clip Clip) ([]int16, error)) ([]Scores, error) {
	return Map(clips, func(i int, clip Clip) (Scores, error) {
		output, err := system(i, clip)
		if err != nil {
			return Scores{}, err
		}
		return s.Score(clip.PCM, output)
	})
}

// Mean averages each measure over the clips.
func Mean(all []Scores) Scores {
	var mean Scores
	n := float64(len(all))
	for _, s := range all {
		mean.PESQ += s.PESQ / n
		mean.LowBandSNR += s.LowBandSNR / n
		mean.LSD += s.LSD / n
		mean.Level += s.Level / n
	}
	return mean
}
