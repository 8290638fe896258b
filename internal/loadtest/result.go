package loadtest

import (
	"time"

	"github.com/klms-voice/klms/internal/room"
)

// Figures describe what some listeners received over some time. Rates are for one listener.
type Figures struct {
	PayloadKbps      float64 `json:"payload_kbps"`
	WireKbps         float64 `json:"wire_kbps"`
	LostPercent      float64 `json:"lost_percent"` // of packets
	RecoveredPercent float64 `json:"recovered_percent"`
	ConcealedPercent float64 `json:"concealed_percent"`
	MeanLayers       float64 `json:"mean_layers"`
	DelayP50Ms       int     `json:"delay_p50_ms"` // mouth to ear
	DelayP99Ms       int     `json:"delay_p99_ms"`
}

// An Outcome is what some listeners received in the whole test.
type Outcome struct {
	Listeners          int     `json:"listeners"`
	ListenersUnreached int     `json:"listeners_unreached"`
	FramesExpected     int64   `json:"frames_expected"`
	FramesDelivered    int64   `json:"frames_delivered"`
	DeliveredPercent   float64 `json:"delivered_percent"`
	Figures
}

// A GroupResult is the Outcome for one kind of link.
type GroupResult struct {
	Name string `json:"name"`
	Link string `json:"link"`
	Outcome
	// DecodedLevels has the level in dBFS of what each decoding listener played.
	DecodedLevels []float64 `json:"decoded_dbfs"`

	timeline []Figures
	clip     []int16
}

// A Result is a finished test.
type Result struct {
	Talkers     int     `json:"talkers"`
	Seconds     float64 `json:"duration_s"`
	JoinSeconds float64 `json:"join_s"`
	Outcome
	ClientsDropped int           `json:"clients_dropped"`
	Groups         []GroupResult `json:"groups"` // the clean listeners first, if there are any
	Generator      Generator     `json:"generator"`
	Failures       []string      `json:"failures"`

	started     time.Time
	dropCause   error
	times, lags []time.Duration
}

func (t *test) result() *Result {
	r := &Result{
		Talkers: t.Talkers, Seconds: t.Duration.Seconds(), JoinSeconds: t.joinTime.Seconds(),
		Generator: judgeGenerator(&t.talkerLag, &t.listenerLag),
		started:   t.started, times: t.times, lags: t.lags,
	}
	r.ClientsDropped, r.dropCause = t.dropped()

	total, expected := t.sample(drainTime), t.framesForEach()
	var delays histogram
	var everyone []*listener
	for _, c := range t.cohorts {
		group := GroupResult{
			Name: c.Name, Link: c.describe(), Outcome: t.outcome(c.listeners, expected, c.total, &c.delays),
			DecodedLevels: []float64{}, timeline: c.timeline[:len(t.times)],
		}
		for _, l := range c.listeners[:min(t.Decode, len(c.listeners))] {
			group.DecodedLevels = append(group.DecodedLevels, l.ear.level())
			group.clip = append(group.clip, l.ear.clip...)
		}
		r.Groups, everyone = append(r.Groups, group), append(everyone, c.listeners...)
		delays.merge(&c.delays)
	}
	r.Outcome = t.outcome(everyone, expected, total, &delays)
	r.Failures = t.judge(r)
	return r
}

// framesForEach is how many frames a listener should get: all that the talkers
// sent. With more talkers than a server forwards, only it knows which it chose,
// and the listener that saw the most frame numbers is the best witness.
func (t *test) framesForEach() (frames int64) {
	if t.Talkers <= room.DefaultTalkers {
		for _, talker := range t.talkers {
			frames += talker.Stats().Sent.Frames
		}
		return frames
	}
	for _, c := range t.cohorts {
		for _, l := range c.listeners {
			frames = max(frames, l.Stats().Received.Expected)
		}
	}
	return frames
}

func (t *test) outcome(listeners []*listener, expected int64, total tally, delays *histogram) Outcome {
	o := Outcome{
		Listeners: len(listeners), FramesExpected: expected * int64(len(listeners)), FramesDelivered: total.delivered,
		Figures: total.figures(len(listeners), t.Duration, delays),
	}
	o.DeliveredPercent = percent(o.FramesDelivered, o.FramesExpected)
	for _, l := range listeners {
		if l.Stats().Received.Delivered == 0 {
			o.ListenersUnreached++
		}
	}
	return o
}
