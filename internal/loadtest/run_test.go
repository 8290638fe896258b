package loadtest

import (
	"context"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// runLocally gives progress a function that stops the server.
func runLocally(ctx context.Context, t *testing.T, s Scenario, folder string, progress func(p Progress, stop func())) (*Result, error) {
	t.Helper()
	speech, err := LoadSpeech(folder)
	require.NoError(t, err)
	url, stop, err := Serve()
	require.NoError(t, err)
	defer stop()
	return Run(ctx, url, s, speech, func(p Progress) {
		if progress != nil {
			progress(p, stop)
		}
	})
}

func TestEachGroupGetsItsOwnLink(t *testing.T) {
	t.Parallel()
	const hostile = "<script>alert(1)</script>"
	r, err := runLocally(t.Context(), t, Scenario{
		Talkers: 2, Listeners: 6, Duration: 3 * time.Second, NoDTX: true, Decode: 1,
		Groups: []Group{
			{Name: hostile, Percent: 33, Link: Link{LossPercent: 30}},
			{Name: "cut off", Percent: 33, Changes: []Change{{At: time.Second, Link: Link{LossPercent: 100}}}},
		},
		Thresholds: Thresholds{MinDelivered: new(90.0), MaxDelay: new(time.Minute)},
	}, "", nil)
	require.NoError(t, err)
	clean, lossy, cut := r.Groups[0], r.Groups[1], r.Groups[2]

	assert.EqualValues(t, 2*150*6, r.FramesExpected)
	assert.InDelta(t, 100, clean.DeliveredPercent, 2)
	assert.Zero(t, clean.LostPercent)
	assert.InDelta(t, -22, clean.DecodedLevels[0], 6)
	assert.Greater(t, clean.DelayP50Ms, int((framingDelay + harmfulLag).Milliseconds()))
	assert.InDelta(t, 30, lossy.LostPercent, 12)
	assert.Positive(t, lossy.ConcealedPercent)
	assert.InDelta(t, 33, cut.DeliveredPercent, 25)
	require.Len(t, r.Failures, 1)
	assert.Contains(t, r.Failures[0], "were delivered, below 90 %")
	assert.Contains(t, r.Summary(), "cut off: not impaired; from 1s 100 % loss.")

	var page strings.Builder
	require.NoError(t, r.WriteReport(&page))
	report := page.String()
	assert.Equal(t, 7*3+1, strings.Count(report, "<polyline"))
	assert.Equal(t, 3, strings.Count(report, `src="data:audio/wav;base64,UklGR`))
	assert.Equal(t, 1, strings.Count(report, "were delivered, below 90 %"))
	assert.Empty(t, regexp.MustCompile(`<script|https?:|NaN%|,NaN|ZgotmplZ`).FindString(report))
}

func TestAServerThatDiesFailsTheTestAtOnce(t *testing.T) {
	t.Parallel()
	r, err := runLocally(t.Context(), t, Scenario{Talkers: 1, Listeners: 2, Duration: time.Hour}, "", func(p Progress, stop func()) {
		if p.Elapsed == step {
			stop()
		}
	})
	require.NoError(t, err)
	assert.Contains(t, r.Failures[0], "3 of 3 clients lost their connection")
}

func TestInterrupting(t *testing.T) {
	t.Parallel()
	for _, when := range []Progress{{Joined: 1}, {Joined: 3, Elapsed: step}} {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := runLocally(ctx, t, Scenario{Talkers: 1, Listeners: 2, Duration: time.Hour}, "", func(p Progress, _ func()) {
			if p == when {
				cancel()
			}
		})
		cancel()
		assert.ErrorIs(t, err, context.Canceled)
	}
}

func TestOneLateTalkerAmongPromptListenersLimitsTheGenerator(t *testing.T) {
	var talkers, listeners lagMeter
	for range 500 {
		talkers.note(time.Millisecond)
		for range 100 {
			listeners.note(harmfulLag)
		}
	}
	assert.Contains(t, judgeGenerator(&talkers, &listeners).String(), "kept up")
	talkers.note(80 * time.Millisecond)
	assert.Contains(t, judgeGenerator(&talkers, &listeners).String(), "was the limit")
}

func TestEachThresholdFailsAlone(t *testing.T) {
	r := &Result{
		Outcome: Outcome{DeliveredPercent: 95, Figures: Figures{ConcealedPercent: 2, DelayP99Ms: 200}},
		Groups:  []GroupResult{{Name: cleanGroup, Outcome: Outcome{Figures: Figures{ConcealedPercent: 0.2}}}},
	}
	met := Thresholds{new(95.0), new(2.0), new(0.2), new(200 * time.Millisecond)}
	assert.Empty(t, met.judge(r))
	for _, missed := range []Thresholds{
		{MinDelivered: new(96.0)}, {MaxConcealed: new(0.0)}, {MaxCleanConcealed: new(0.1)}, {MaxDelay: new(199 * time.Millisecond)},
	} {
		assert.Len(t, missed.judge(r), 1)
	}
	r.ListenersUnreached = 1
	assert.Len(t, Thresholds{}.judge(r), 1)
}
