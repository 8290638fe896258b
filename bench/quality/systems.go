package main

import (
	"fmt"

	"github.com/klms-voice/klms/bench/score"
	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/klmsfile"
)

// coreKbps is the rate to ask for to get the core alone.
const coreKbps = 0

// A system is one codec at one setting.
type system struct {
	codec, setting string
	offCurve       bool // left out of the chart
	// code returns clip i as decoded, and its payload rate in kbit/s.
	code func(i int, clip score.Clip) ([]int16, float64, error)
}

type result struct {
	system
	score.Scores // means over the clips
	clips        []score.Scores
	kbps         float64 // over the clips' whole duration
}

func measure(scorer *score.Scorer, clips []score.Clip, s system) (result, error) {
	rates := make([]float64, len(clips))
	all, err := scorer.Clips(clips, func(i int, clip score.Clip) (pcm []int16, err error) {
		pcm, rates[i], err = s.code(i, clip)
		return pcm, err
	})
	var sum, samples float64
	for i, clip := range clips {
		sum += rates[i] * float64(len(clip.PCM))
		samples += float64(len(clip.PCM))
	}
	return result{s, score.Mean(all), all, sum / samples}, err
}

// An encoding holds every clip with all layers. Its systems only cut it.
type encoding struct {
	name    string
	streams []klmsfile.Stream
}

func encode(clips []score.Clip, backward bool) (encoding, error) {
	streams, err := score.Map(clips, func(_ int, clip score.Clip) (klmsfile.Stream, error) {
		return klmsfile.EncodePCM(clip.PCM, codec.EncoderOptions{Backward: backward})
	})
	if backward {
		return encoding{"klms, backward mode", streams}, err
	}
	return encoding{"klms", streams}, err
}

// at cuts each clip as klms truncate does.
func (e encoding) at(kbps float64) system {
	setting := fmt.Sprint("cut to ", kbps)
	if kbps == coreKbps {
		setting = "core"
	}
	return e.system(setting, true, func(s klmsfile.Stream) (klmsfile.Stream, error) { return s.Cut(kbps) })
}

func (e encoding) withoutABWE() system {
	s := e.system("core, no ABWE", false, func(s klmsfile.Stream) (klmsfile.Stream, error) { return s.Cut(coreKbps) })
	s.offCurve = true
	return s
}

func (e encoding) system(setting string, abwe bool, cut func(klmsfile.Stream) (klmsfile.Stream, error)) system {
	return system{codec: e.name, setting: setting, code: func(i int, _ score.Clip) ([]int16, float64, error) {
		stream, err := cut(e.streams[i])
		if err != nil {
			return nil, 0, err
		}
		kbps, err := stream.Kbps()
		if err != nil {
			return nil, 0, err
		}
		pcm, err := stream.DecodePCM(abwe)
		return pcm, kbps, err
	}}
}
