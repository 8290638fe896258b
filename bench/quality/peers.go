//go:build peers || corpus

package main

import (
	"fmt"

	"github.com/klms-voice/klms/bench/peers"
	"github.com/klms-voice/klms/bench/score"
)

func peerSystems() []system {
	var systems []system
	for _, kbps := range []int{8, 12, 16, 20, 24, 32, 48} {
		systems = append(systems, opus(kbps))
	}
	for _, kbps := range []int{12, 16, 24} {
		systems = append(systems, reencodedOpus(kbps))
	}
	return append(systems,
		peer("AMR-WB", "8.85", peers.AMR8850.Code),
		peer("AMR-WB", "12.65", peers.AMR12650.Code),
		peer("AMR-WB", "15.85", peers.AMR15850.Code),
		peer("AMR-WB", "23.85", peers.AMR23850.Code),
		peer("G.722", "64", peers.G722))
}

func opus(kbps int) system {
	return peer(peers.OpusVersion(), fmt.Sprint(kbps), peers.Opus{Kbps: kbps}.Code)
}

// reencodedOpus is what a server must do to lower the rate of a codec without layers.
func reencodedOpus(kbps int) system {
	return peer("Opus, re-encoded", fmt.Sprint("32, then ", kbps), func(pcm []int16) (peers.Coded, error) {
		first, err := peers.Opus{Kbps: 32}.Code(pcm)
		if err != nil {
			return first, err
		}
		return peers.Opus{Kbps: kbps}.Code(first.PCM)
	})
}

func peer(name, setting string, code func([]int16) (peers.Coded, error)) system {
	return system{codec: name, setting: setting, code: func(_ int, clip score.Clip) ([]int16, float64, error) {
		coded, err := code(clip.PCM)
		return coded.PCM, coded.Kbps, err
	}}
}
