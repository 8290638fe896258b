//go:build peers || corpus

package main

import (
	"time"

	"github.com/klms-voice/klms/bench/peers"
	"github.com/klms-voice/klms/bench/score"
	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/link"
	"github.com/klms-voice/klms/internal/simulate"
	"github.com/klms-voice/klms/rtpcodec"
)

const (
	// lossyKbps is the payload that both codecs get on the lossy links, protection included.
	lossyKbps = 32
	// maxShift is how far an utterance may have moved as the playout delay changed.
	maxShift = 400 * time.Millisecond
)

// A condition is a link, and what klms must reach on it.
type condition struct {
	name         string
	link         link.Config
	capKbps      float64
	unprotected  bool
	pesq, delays float64 // the least score, and the most mean delay in ms
}

var conditions = []condition{
	{"clean", link.Config{}, lossyKbps, false, 4.2, 60},
	{"1 % loss", link.Config{Loss: 0.01}, lossyKbps, false, 3.9, 120},
	{"5 % loss", link.Config{Loss: 0.05}, lossyKbps, false, 3.8, 120},
	{"10 % loss", link.Config{Loss: 0.1}, lossyKbps, false, 3.6, 120},
	{"20 % loss", link.Config{Loss: 0.2}, lossyKbps, false, 3.1, 120},
	{"10 % loss in bursts of 1.5", link.Config{Loss: 0.1, Burst: 1.5}, lossyKbps, false, 3.6, 120},
	{"10 % loss in bursts of 3", link.Config{Loss: 0.1, Burst: 3}, lossyKbps, false, 2.7, 120},
	{"5 % loss, no protection", link.Config{Loss: 0.05}, 0, true, 3.0, 120},
	{"10 % loss, no protection", link.Config{Loss: 0.1}, 0, true, 2.2, 120},
	{"60 ms of jitter", link.Config{Jitter: 60 * time.Millisecond}, lossyKbps, false, 4.0, 120},
	{"40 kbit/s link", link.Config{Kbps: 40}, 0, false, 4.0, 200},
	{"28 kbit/s link", link.Config{Kbps: 28}, 0, false, 3.6, 200},
	{"48 kbit/s link with 5 % loss", link.Config{Kbps: 48, Loss: 0.05}, 0, false, 3.4, 280},
}

// A bench scores the utterances of one long stream.
type bench struct {
	scorer *score.Scorer
	clips  []score.Clip
	stream []int16
}

func newBench(clips []score.Clip) (bench, error) {
	scorer, err := score.NewScorer()
	return bench{scorer, clips, score.Join(clips, 0)}, err
}

func (b bench) pesq(recording []int16) (float64, error) {
	scores, err := b.scorer.Stream(b.clips, 0, recording, maxShift)
	return score.Mean(scores).PESQ, err
}

// options are those of `klms simulate` for a condition.
func (c condition) options(seed uint64) simulate.Options {
	options := simulate.Options{Link: c.link, CapKbps: c.capKbps}
	options.Link.Delay, options.Link.Seed = simulate.DefaultRTT/2, seed
	if c.unprotected {
		options.Override = simulate.NoProtection
	}
	return options
}

func (b bench) klms(options simulate.Options) (pesq float64, result simulate.Result, err error) {
	heard, result, err := simulate.RunPCM(b.stream, options)
	if err == nil {
		pesq, err = b.pesq(heard)
	}
	return pesq, result, err
}

// repetition sends each core once more, so many frames later. That is parity over a
// single frame, so it is given back the bytes of header that it would not need.
func (b bench) repetition(options simulate.Options, later int) (float64, error) {
	const headerKbps = 1.2
	options.CapKbps += headerKbps
	options.Override = func(plan rtpcodec.Plan) rtpcodec.Plan {
		if plan.Spread != 0 {
			plan.Parity, plan.Spread = 1, 1<<(later-1)
		}
		return plan
	}
	pesq, _, err := b.klms(options)
	return pesq, err
}

// opus forwards libopus's packets unchanged. Its listener is given every advantage:
// it waits for each packet however late, and its sender knows the link's loss.
func (b bench) opus(c condition, seed uint64, fec bool) (float64, error) {
	opus := peers.Opus{Kbps: lossyKbps}
	if fec {
		opus.FECLossPercent = max(int(100*c.link.Loss), 10)
	}
	packets, err := opus.Encode(peers.Frames(b.stream))
	if err != nil {
		return 0, err
	}
	path := link.New(c.options(seed).Link)
	received := make([][]byte, len(packets))
	for i, packet := range packets {
		path.Send(time.Duration(i)*codec.FrameDuration, rtpcodec.Packet{Timestamp: uint32(i), Payload: packet})
		for _, arrived := range path.Arrivals(time.Duration(i)*codec.FrameDuration + time.Minute) {
			received[arrived.Timestamp] = packets[arrived.Timestamp]
		}
	}
	heard := make([]int16, len(packets)*codec.FrameSamples)
	if err := opus.Decode(heard, received); err != nil {
		return 0, err
	}
	return b.pesq(heard)
}
