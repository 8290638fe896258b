package main

import (
	"image"
	"os"
	"path/filepath"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/palette/moreland"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/klms-voice/klms/bench/score"
	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/dsp"
)

const (
	spectrogramHop = 160
	// The colours span these powers in dB, where the least bit is 0.
	darkest, brightest = 5.0, 85.0
)

// drawSpectrograms writes one picture for each clip: the original above what each system makes of it.
func drawSpectrograms(folder string, clips []score.Clip, systems ...system) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	for i, clip := range clips {
		name := strings.TrimSuffix(filepath.Base(clip.Name), filepath.Ext(clip.Name))
		panels := []*plot.Plot{spectrogram(name, clip.PCM)}
		for _, s := range systems {
			pcm, _, err := s.code(i, clip)
			if err != nil {
				return err
			}
			panels = append(panels, spectrogram(s.setting, pcm))
		}
		if err := savePanels(filepath.Join(folder, name+".png"), 32*vg.Centimeter, 6*vg.Centimeter, panels...); err != nil {
			return err
		}
	}
	return nil
}

func spectrogram(title string, pcm []int16) *plot.Plot {
	spectra := dsp.STFT(dsp.Floats(pcm), spectrogramHop)
	colours := moreland.ExtendedBlackBody().Palette(256).Colors()
	picture := image.NewRGBA(image.Rect(0, 0, len(spectra), spectrogramHop+1))
	for x, spectrum := range spectra {
		for bin := range spectrum {
			level := dsp.Decibels(dsp.BinEnergy(spectrum[bin:bin+1]) / spectrogramHop)
			shade := min(max((level-darkest)/(brightest-darkest), 0), 1)
			picture.Set(x, spectrogramHop-bin, colours[int(shade*255)])
		}
	}
	p := newPlot(title, "", "kHz")
	p.Add(plotter.NewImage(picture, 0, 0, float64(len(pcm))/codec.SampleRate, codec.SampleRate/2000))
	return p
}
