//go:build corpus

package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/bench/score"
)

func TestLinkDropsAndRecovers(t *testing.T) {
	clips, err := score.Corpus("dev")
	require.NoError(t, err)
	mean, worst, err := bench{stream: score.Join(clips, 0)}.drops()
	require.NoError(t, err)
	t.Log("mean", mean.settled, mean.restored, "worst", worst.settled, worst.restored)
	require.LessOrEqual(t, worst.settled, 2*time.Second)
	require.LessOrEqual(t, worst.restored, 10*time.Second)
}

func TestQualityOnBadLinks(t *testing.T) {
	clips, err := score.Corpus("dev")
	require.NoError(t, err)
	b, err := newBench(clips)
	require.NoError(t, err)
	defer b.scorer.Close()
	for _, c := range conditions {
		pesq, result, err := b.klms(c.options(1))
		require.NoError(t, err)
		t.Logf("%s: %.3f, %+.2f", c.name, pesq, result)
		if pesq < c.pesq || result.MeanDelayMs > c.delays || c.capKbps > 0 && result.PayloadKbps > c.capKbps {
			t.Errorf("MISSED %s: want %v within %v ms", c.name, c.pesq, c.delays)
		}
	}
}
