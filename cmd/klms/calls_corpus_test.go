//go:build corpus

package main

import (
	"testing"
	"time"

	"github.com/klms-voice/klms/bench/score"
	"github.com/klms-voice/klms/internal/audiofile"
)

func TestCallToCallQuality(t *testing.T) {
	dev, err := score.Corpus("dev")
	if err != nil {
		t.Fatal(err)
	}
	scorer, err := score.NewScorer()
	if err != nil {
		t.Fatal(err)
	}
	defer scorer.Close()
	var clips []score.Clip // calls run in real time, so a sample has to do
	for i := 0; i < len(dev); i += 8 {
		clips = append(clips, dev[i])
	}
	t.Chdir(t.TempDir())
	if err := audiofile.WriteAll("in.wav", score.Join(clips, 0)); err != nil {
		t.Fatal(err)
	}
	for _, flags := range []string{"", "--backward"} {
		scores, err := scorer.Stream(clips, 0, recordCall(t, "in.wav", flags), 2*time.Second)
		if mean := score.Mean(scores); err != nil || mean.PESQ < 3.8 {
			t.Errorf("call %s: MISSED a PESQ of 3.8: %v, %v", flags, mean, err)
		} else {
			t.Logf("call %s: %v", flags, mean)
		}
	}
}
