//go:build peers || corpus

package main

import (
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/link"
	"github.com/klms-voice/klms/internal/pipeline"
	"github.com/klms-voice/klms/internal/room"
	"github.com/klms-voice/klms/internal/simulate"
)

const (
	wideKbps, narrowKbps = 100, 40
	// The link is wide, narrow and wide again for these times.
	beforeDrop, narrowTime, afterDrop = 3 * time.Second, 15 * time.Second, 20 * time.Second
	// dropTrials each begin at another place in the speech.
	dropTrials = 20
	// ownQueue is the longest queue of a settled link: a loud packet of 60 ms, and the end of the last.
	ownQueue = 100 * time.Millisecond
)

// A drop is how long a listener took to follow its link down and up.
type drop struct {
	settled  time.Duration // from the drop until the last loss or long queue
	restored time.Duration // from the recovery until the last frame that lacked a layer
}

// drops returns the mean and the worst of the trials.
func (b bench) drops() (mean, worst drop, err error) {
	for trial := range dropTrials {
		d, err := b.drop(trial * len(b.stream) / dropTrials)
		if err != nil {
			return mean, worst, err
		}
		mean = drop{mean.settled + d.settled/dropTrials, mean.restored + d.restored/dropTrials}
		worst = drop{max(worst.settled, d.settled), max(worst.restored, d.restored)}
	}
	return mean, worst, nil
}

func (b bench) drop(sample int) (d drop, err error) {
	call := simulate.NewCall(room.Options{})
	call.Join(simulate.PartyOptions{Microphone: func(pcm []int16) bool {
		for i := range pcm {
			pcm[i] = b.stream[(sample+i)%len(b.stream)]
		}
		sample += len(pcm)
		return true
	}})
	path := link.Config{Delay: simulate.DefaultRTT / 2}
	l := call.Join(simulate.PartyOptions{Downlink: path, Speaker: func([]int16) {}, Receiver: pipeline.ReceiverOptions{NoDecode: true}})
	lastTrouble := func(kbps float64, length time.Duration, troubled func() bool) (last time.Duration) {
		path.Kbps = kbps
		l.Downlink.Set(path)
		for at := codec.FrameDuration; at <= length && err == nil; at += codec.FrameDuration {
			if err = call.Advance(codec.FrameDuration); troubled() {
				last = at
			}
		}
		return last
	}
	var lost int64
	congested := func() bool {
		before := lost
		lost = l.Downlink.Stats().Lost
		return lost > before || l.Downlink.Queue(call.Now()) > ownQueue
	}
	lastTrouble(wideKbps, beforeDrop, congested)
	d.settled = lastTrouble(narrowKbps, narrowTime, congested)
	d.restored = lastTrouble(wideKbps, afterDrop, func() bool { return l.Member.Links().Layers < codec.MaxLayers })
	return d, err
}
