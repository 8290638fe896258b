//go:build corpus

package main

import (
	"testing"

	"github.com/klms-voice/klms/bench/score"
)

func TestQualityOnBadLinks(t *testing.T) {
	clips, err := score.Corpus("dev")
	if err != nil {
		t.Fatal(err)
	}
	b, err := newBench(clips)
	if err != nil {
		t.Fatal(err)
	}
	defer b.scorer.Close()
	for _, c := range conditions {
		pesq, result, err := b.klms(c.options(1))
		if err != nil {
			t.Fatal(err)
		}
		t.Logf("%s: %.3f, %+.2f", c.name, pesq, result)
		if pesq < c.pesq || result.MeanDelayMs > c.delays || c.capKbps > 0 && result.PayloadKbps > c.capKbps {
			t.Errorf("MISSED %s: want %v within %v ms", c.name, c.pesq, c.delays)
		}
	}
}
