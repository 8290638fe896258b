package simulate_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/link"
	"github.com/klms-voice/klms/internal/pipeline"
	"github.com/klms-voice/klms/internal/room"
	"github.com/klms-voice/klms/internal/simulate"
	"github.com/klms-voice/klms/internal/testsignal"
)

const (
	ms     = time.Millisecond
	oneWay = simulate.DefaultRTT / 2
)

var voice = testsignal.Speech(1, 20*time.Second)

type call struct {
	*simulate.Call
	t *testing.T
}

func newCall(t *testing.T) call {
	t.Parallel()
	return call{simulate.NewCall(room.Options{}), t}
}

func (c call) talker(from time.Duration, uplink link.Config) *simulate.Party {
	at := int(from * codec.SampleRate / time.Second)
	uplink.Delay = oneWay
	return c.Join(simulate.PartyOptions{Uplink: uplink, Microphone: func(pcm []int16) bool {
		at = (at + copy(pcm, voice[at:])) % len(voice)
		return true
	}})
}

func (c call) listener(downlink link.Config) *simulate.Party {
	downlink.Delay = oneWay
	return c.Join(simulate.PartyOptions{Downlink: downlink, Speaker: func([]int16) {}, Receiver: pipeline.ReceiverOptions{NoDecode: true}})
}

// An outcome is what a listener got over some time.
type outcome struct {
	lost, concealed, recovered int64
	wireKbps                   float64
	queue                      time.Duration // the longest
}

func (c call) watch(d time.Duration, listeners ...*simulate.Party) []outcome {
	outcomes := make([]outcome, len(listeners))
	count := func(sign int64) {
		for i, l := range listeners {
			o, stats := &outcomes[i], l.Receiver.Stats()
			o.lost += sign * l.Downlink.Stats().Lost
			o.concealed += sign * stats.Concealed
			o.recovered += sign * stats.Recovered
			o.wireKbps += float64(sign*stats.WireBytes) * 8 / float64(d/ms)
		}
	}
	count(-1)
	for range d / codec.FrameDuration {
		if err := c.Advance(codec.FrameDuration); err != nil {
			c.t.Fatal(err)
		}
		for i, l := range listeners {
			outcomes[i].queue = max(outcomes[i].queue, l.Downlink.Queue(c.Now()))
		}
	}
	count(1)
	return outcomes
}

func TestLinkDropsAndRecovers(t *testing.T) {
	c := newCall(t)
	c.talker(0, link.Config{})
	// Each meets the change at another point in the speech.
	clean, listeners := c.listener(link.Config{}), make([]*simulate.Party, 6)
	for i := range listeners {
		listeners[i] = c.listener(link.Config{Kbps: 100})
	}
	stagger := func(kbps float64, settle time.Duration, check func(got, clean outcome)) {
		const spacing, length = 700 * ms, 4 * time.Second
		var sums [6][2]outcome
		for at := time.Duration(0); at < 6*spacing+settle+length; at += 100 * ms {
			outcomes := c.watch(100*ms, append(listeners, clean)...)
			for i, l := range listeners {
				since := at + 100*ms - time.Duration(i+1)*spacing
				if since == 0 {
					l.Downlink.Set(link.Config{Kbps: kbps, Delay: oneWay})
				}
				if since > settle && since <= settle+length {
					for j, o := range []outcome{outcomes[i], outcomes[6]} {
						sum := &sums[i][j]
						sum.lost, sum.queue, sum.wireKbps = sum.lost+o.lost, max(sum.queue, o.queue), sum.wireKbps+o.wireKbps/40
					}
				}
			}
		}
		for _, sum := range sums {
			check(sum[0], sum[1])
		}
	}
	c.watch(3 * time.Second)
	stagger(40, 2*time.Second, func(got, _ outcome) {
		// A packet of 60 ms takes as long to send.
		if got.lost > 0 || got.queue > 100*ms || got.wireKbps < 28 {
			t.Errorf("from 2 s after the drop: %+v", got)
		}
	})
	stagger(100, 10*time.Second, func(got, clean outcome) {
		if got.wireKbps < 0.98*clean.wireKbps {
			t.Errorf("from 10 s after the recovery: %.1f of %.1f kbit/s", got.wireKbps, clean.wireKbps)
		}
	})
}

func TestOneThinLinkAffectsNobodyElse(t *testing.T) {
	c := newCall(t)
	var talkers []*simulate.Party
	for i := range 3 {
		talkers = append(talkers, c.talker(time.Duration(5*i)*time.Second, link.Config{}))
	}
	thin, clean := c.listener(link.Config{Kbps: 40}), c.listener(link.Config{})
	c.watch(3 * time.Second)
	for range 8 {
		got := c.watch(time.Second, thin, clean)
		if got[0].lost > 0 || got[0].wireKbps < 25 || got[1].concealed > 0 {
			t.Errorf("at %v: %+v", c.Now(), got)
		}
		layers := clean.Receiver.Talkers()
		if len(layers) != len(talkers) || slices.ContainsFunc(layers, func(t *pipeline.Talker) bool { return t.Stats().Layers < codec.MaxLayers }) {
			t.Errorf("at %v the clean listener lacks layers", c.Now())
		}
	}
}

func TestNoiseOnALinkIsNotTakenForCongestion(t *testing.T) {
	c := newCall(t)
	c.talker(0, link.Config{})
	clean := c.listener(link.Config{})
	configs := []link.Config{{Loss: 0.05}, {Loss: 0.2}, {Loss: 0.1, Burst: 3}, {Jitter: 30 * ms}, {Jitter: 200 * ms, Duplicate: 0.1}, {Jitter: 60 * ms, Loss: 0.1}}
	listeners := []*simulate.Party{clean}
	for _, config := range configs {
		listeners = append(listeners, c.listener(config))
	}
	c.watch(5 * time.Second)
	got := c.watch(20*time.Second, listeners...)
	for i, config := range configs {
		o := got[i+1]
		if o.wireKbps < 0.97*(1-config.Loss)*got[0].wireKbps || o.concealed > o.lost/2+2 || config.Loss == 0 && listeners[i+1].Plan.Parity > 0 {
			t.Errorf("%+v: %+v under %+v", config, o, listeners[i+1].Plan)
		}
	}
}

// As on a mobile link.
func TestJitterDoesNotHideAFullLink(t *testing.T) {
	c := newCall(t)
	c.talker(0, link.Config{})
	var listeners []*simulate.Party
	for seed := range uint64(6) {
		listeners = append(listeners, c.listener(link.Config{Kbps: 40, Jitter: 80 * ms, Seed: seed}))
	}
	c.watch(3 * time.Second)
	for seed, got := range c.watch(time.Minute, listeners...) {
		if got.lost > 5 || got.wireKbps < 35 {
			t.Errorf("seed %d: %+v", seed, got)
		}
	}
}

// A new route does this, and so does a clock that stalls.
func TestStepInDelayIsNotTakenForCongestion(t *testing.T) {
	c := newCall(t)
	c.talker(0, link.Config{})
	clean, l := c.listener(link.Config{}), c.listener(link.Config{})
	for _, delay := range []time.Duration{110 * ms, 400 * ms} {
		c.watch(2 * time.Second)
		l.Downlink.Set(link.Config{Delay: delay})
		c.watch(2 * time.Second)
		if got := c.watch(4*time.Second, clean, l); l.Plan.LinkKbps != 0 || got[1].wireKbps < 0.95*got[0].wireKbps || got[1].concealed > 0 {
			t.Errorf("after a step to %v: %+v under %+v", delay, got, l.Plan)
		}
	}
}

func TestUplinksAdaptToo(t *testing.T) {
	c := newCall(t)
	lossy, thin := c.talker(0, link.Config{Loss: 0.1}), c.talker(5*time.Second, link.Config{Kbps: 40})
	l := c.listener(link.Config{})
	c.watch(5 * time.Second)
	lossyBefore, thinBefore := lossy.Uplink.Stats().Lost, thin.Uplink.Stats().Lost
	got := c.watch(15*time.Second, l)[0]
	if lost := lossy.Uplink.Stats().Lost - lossyBefore; lost < 50 || got.concealed > lost/8 {
		t.Errorf("%d packets lost on an uplink, and %d frames concealed", lost, got.concealed)
	}
	if kbps := thin.Sender.Stats().LinkKbps; thin.Uplink.Stats().Lost > thinBefore || kbps < 30 || kbps > 46 {
		t.Errorf("the thin uplink is held to %.1f kbit/s: %+v", kbps, thin.Uplink.Stats())
	}
}

func TestRunKeepsLengthAndTiming(t *testing.T) {
	t.Parallel()
	in := voice[:3*codec.SampleRate+77]
	for _, options := range []simulate.Options{{}, {Link: link.Config{Delay: time.Second}}, {DTX: true}} {
		out, result, err := simulate.RunPCM(in, options)
		if err != nil || len(out) != len(in) {
			t.Fatalf("%d samples became %d: %v", len(in), len(out), err)
		}
		var signal, noise float64
		for i, s := range in {
			signal, noise = signal+math.Pow(float64(s), 2), noise+math.Pow(float64(s)-float64(out[i]), 2)
		}
		if snr := 10 * math.Log10(signal/noise); snr < 10 || result.MeanDelayMs < 26 || result.MeanDelayMs > 55 || result.ConcealedPercent > 0 {
			t.Errorf("%+v: %.1f dB, %+v", options, snr, result)
		}
	}
}

func TestRunSurvivesExtremes(t *testing.T) {
	t.Parallel()
	for _, length := range []int{0, 1, codec.SampleRate} {
		for _, config := range []link.Config{{}, {Loss: 1}, {Kbps: 1}, {Delay: simulate.MaxRTT / 2, Jitter: simulate.MaxJitter}} {
			if out, _, err := simulate.RunPCM(voice[:length], simulate.Options{Link: config}); err != nil || len(out) != length {
				t.Errorf("%+v: %d samples became %d: %v", config, length, len(out), err)
			}
		}
	}
}

func TestProtectionSuitsTheKindOfLoss(t *testing.T) {
	c := newCall(t)
	c.talker(0, link.Config{})
	cases := []struct {
		name      string
		link      link.Config
		capKbps   float64
		concealed float64 // the most, as a share of the lost packets
	}{
		{"short bursts", link.Config{Loss: 0.1, Burst: 1.5}, 36, 0.16},
		{"short bursts, with room to spare", link.Config{Loss: 0.1, Burst: 1.5}, 0, 0.07},
		{"every other packet", link.Config{Pattern: "01"}, 32, 0.1},
		{"every fourth packet", link.Config{Pattern: "0010"}, 36, 0.02},
	}
	var listeners []*simulate.Party
	for _, kind := range cases {
		l := c.listener(kind.link)
		l.Member.SetCap(kind.capKbps)
		listeners = append(listeners, l)
	}
	c.watch(10 * time.Second)
	for i, got := range c.watch(time.Minute, listeners...) {
		if got.lost == 0 || float64(got.concealed) > cases[i].concealed*float64(got.lost) {
			t.Errorf("%s: %d packets lost, and %d frames concealed", cases[i].name, got.lost, got.concealed)
		}
	}
}

func TestTotalLossIsAllConcealed(t *testing.T) {
	t.Parallel()
	if _, result, err := simulate.RunPCM(voice[:codec.SampleRate], simulate.Options{Link: link.Config{Loss: 1}}); err != nil || result.ConcealedPercent != 100 {
		t.Errorf("%+v: %v", result, err)
	}
}
