package main

import (
	"fmt"

	"github.com/klms-voice/klms/bench/score"
	"github.com/klms-voice/klms/codec/reference/abwe"
	"github.com/klms-voice/klms/internal/dsp"
)

func (b bench) printExtension() error {
	model, err := abwe.Trained()
	if err != nil {
		return err
	}
	fmt.Print("Second paper: high-band distortion in dB\n\n")
	fmt.Println("| Envelopes | LSD, paper | LSD, ours | PESQ, ours |\n|---|---|---|---|")
	for _, row := range []struct {
		name, published string
		envelopes       func(low []float64, truth []abwe.Frame) []abwe.Frame
	}{
		{"true", "3.55 (quantized)", func(_ []float64, truth []abwe.Frame) []abwe.Frame { return truth }},
		{"estimated", "5.05", func(low []float64, _ []abwe.Frame) []abwe.Frame { return abwe.Smooth(model.Estimate(low)) }},
		{"estimated, not smoothed", "", func(low []float64, _ []abwe.Frame) []abwe.Frame { return model.Estimate(low) }},
	} {
		all, err := b.scorer.Clips(b.clips, func(_ int, clip score.Clip) ([]int16, error) {
			low, truth := abwe.Analyze(dsp.Floats(clip.PCM))
			return dsp.PCM(abwe.Synthesize(low, row.envelopes(low, truth)))[:len(clip.PCM)], nil
		})
		if err != nil {
			return err
		}
		mean := score.Mean(all)
		fmt.Printf("| %s | %s | %.2f | %.2f |\n", row.name, row.published, mean.LSD, mean.PESQ)
	}
	return nil
}
