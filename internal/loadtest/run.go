package loadtest

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/sample"
)

const (
	// step is the resolution of progress and of changes to links.
	step = 100 * time.Millisecond
	// maxPoints bounds a long test's timeline.
	maxPoints = 600
	// drainTime lets the last frames cross a link's queue and play.
	drainTime = 500 * time.Millisecond
)

// Progress describes a test under way.
type Progress struct {
	Joined           int // of all talkers and listeners
	Elapsed          time.Duration
	ConcealedPercent float64
}

// Run makes a test in the room at url, with talkers that say speech. Calls of
// progress do not overlap. A test that ran but failed has Failures and no error.
func Run(ctx context.Context, url string, s Scenario, speech []int16, progress func(Progress)) (*Result, error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	t := &test{Scenario: s, crowd: newCrowd(s), progress: progress, started: time.Now()}
	defer t.leave()
	if err := t.join(ctx, url, func(joined int) { progress(Progress{Joined: joined}) }); err != nil {
		return nil, err
	}
	t.joinTime = time.Since(t.started)

	call, hangUp := context.WithCancel(ctx)
	var talking, listening sync.WaitGroup
	t.listen(call, &listening)
	t.talk(call, speech, &talking)
	t.watch(ctx)
	talking.Wait()
	sleep(ctx, drainTime+t.longestJitter())
	hangUp()
	listening.Wait()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return t.result(), nil
}

type test struct {
	Scenario
	*crowd
	progress func(Progress)
	started  time.Time
	joinTime time.Duration

	// The timeline: when each point's interval ended, and the worst lag in it.
	times, lags []time.Duration
}

// listen starts everyone's playout. A call that ends early is counted afterwards, by dropped.
func (t *test) listen(ctx context.Context, listening *sync.WaitGroup) {
	for _, talker := range t.talkers {
		listening.Go(func() { _ = talker.Listen(ctx, nil) })
	}
	for _, c := range t.cohorts {
		for _, l := range c.listeners {
			listening.Go(func() {
				sleep(ctx, rand.N(codec.FrameDuration)) // real listeners do not all wake at once
				due := time.Now()
				_ = l.Listen(ctx, func(pcm []int16) error {
					t.listenerLag.note(time.Since(due))
					due = due.Add(time.Duration(len(pcm)) * time.Second / codec.SampleRate)
					if l.ear != nil {
						l.ear.hear(pcm)
					}
					return nil
				})
			})
		}
	}
}

// talk starts the talkers at different places in the speech, and out of step as real ones are.
func (t *test) talk(ctx context.Context, speech []int16, talking *sync.WaitGroup) {
	for i, talker := range t.talkers {
		words := &script{sample.NewLoop(speech, len(speech)/t.Talkers*i), int(t.Duration / codec.FrameDuration)}
		talking.Go(func() {
			sleep(ctx, codec.FrameDuration*time.Duration(i)/time.Duration(t.Talkers))
			_ = talker.Play(ctx, words)
		})
	}
}

// watch changes links and samples the listeners for the test's duration, or until nobody is left.
func (t *test) watch(ctx context.Context) {
	interval := max(time.Second, (t.Duration / maxPoints).Round(time.Second))
	start, sampled := time.Now(), time.Duration(0)
	status := Progress{Joined: len(t.members)}
	for status.Elapsed < t.Duration && ctx.Err() == nil {
		status.Elapsed = min(status.Elapsed+step, t.Duration)
		sleep(ctx, status.Elapsed-time.Since(start))
		if dropped, _ := t.dropped(); dropped == len(t.members) {
			t.Duration = status.Elapsed
		}
		if status.Elapsed-sampled >= interval || status.Elapsed == t.Duration {
			total := t.sample(status.Elapsed - sampled)
			t.times, t.lags = append(t.times, status.Elapsed), append(t.lags, max(t.talkerLag.takeWorst(), t.listenerLag.takeWorst()))
			sampled, status.ConcealedPercent = status.Elapsed, percent(total.concealed, total.due)
		}
		for _, c := range t.cohorts {
			c.glimpse()
			c.applyChanges(status.Elapsed)
		}
		t.progress(status)
	}
}

// sample returns the counts of all listeners since the start.
func (t *test) sample(interval time.Duration) (total tally) {
	for _, c := range t.cohorts {
		c.sample(interval)
		total.add(1, c.total)
	}
	return total
}

func (t *test) longestJitter() (longest time.Duration) {
	for _, g := range t.Groups {
		longest = max(longest, g.Jitter)
		for _, change := range g.Changes {
			longest = max(longest, change.Jitter)
		}
	}
	return longest
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
