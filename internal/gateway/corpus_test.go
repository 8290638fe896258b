//go:build corpus

package gateway_test

import (
	"cmp"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/klms-voice/klms/bench/score"
	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/stock"
)

// TestQuality plays the development speech through a room, from one codec to another.
func TestQuality(t *testing.T) {
	const gap = time.Second
	all, scorer := must(score.Corpus("dev")), must(score.NewScorer())
	defer scorer.Close()
	name := func(c *stock.Codec) string { return cmp.Or(c, &stock.Codec{Name: "KLMS"}).Name }
	for _, c := range []struct {
		from, to        *stock.Codec
		loss            float64
		every           int // clip
		minPESQ, maxLSD float64
	}{
		{stock.Opus, nil, 0, 1, 3.8, 5},
		{nil, stock.Opus, 0, 1, 3.8, 5},
		{stock.G722, nil, 0, 4, 3.8, 6},
		{nil, stock.G722, 0, 4, 3.8, 6},
		{stock.PCMU, nil, 0, 4, 3.2, 15},
		{stock.PCMU, nil, 0.03, 4, 2.7, 15},
		{stock.G722, nil, 0.03, 4, 3, 6},
	} {
		var clips []score.Clip
		for i := 0; i < len(all); i += c.every {
			clips = append(clips, all[i])
		}
		stream := score.Join(clips, gap)
		var heard []int16
		inRig(t, func(r *rig) {
			talker, listener := r.join(c.from), r.join(c.to)
			talker.say(encode(c.from, stream))
			random := rand.New(rand.NewPCG(1, 1))
			for i := range talker.queue {
				if random.Float64() < c.loss {
					talker.queue[i] = nil
				}
			}
			r.run(time.Duration(len(stream)/codec.FrameSamples) * tick)
			heard = listener.heard
		})
		got := score.Mean(must(scorer.Stream(clips, gap, heard, gap/2)))
		t.Logf("%s to %s, %.0f %% lost, %d clips: %v", name(c.from), name(c.to), 100*c.loss, len(clips), got)
		if got.PESQ < c.minPESQ || got.LSD > c.maxLSD {
			t.Fail()
		}
	}
}
