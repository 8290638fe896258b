package jitter_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/testframes"
	"github.com/klms-voice/klms/jitter"
)

const (
	ms         = time.Millisecond
	tonePeriod = 107 // samples
	toneLevel  = 8000
)

// A tone is a decoder whose voice never pauses: the hardest case for changing the
// delay, and one in which any gap or click shows. It conceals with silence.
type tone struct{ phase int }

var cycles = func() (pcm [tonePeriod + codec.FrameSamples]int16) {
	for i := range pcm {
		pcm[i] = int16(toneLevel * math.Sin(2*math.Pi*float64(i)/tonePeriod))
	}
	return pcm
}()

func (d *tone) Decode(pcm []int16, _ []byte) error {
	d.phase = (d.phase + copy(pcm, cycles[d.phase:])) % tonePeriod
	return nil
}

func (d *tone) ConcealBefore(pcm []int16, _ []byte) error { clear(pcm); return nil }

// A player sends frames through a delay to a Buffer, and reads it every 10 ms.
type player struct {
	*jitter.Buffer
	now        time.Duration
	period     time.Duration // of the sender's frames
	jitter     time.Duration
	protection time.Duration
	stalled    bool

	random   *rand.Rand
	next     int64
	inFlight []flight
	last     int16
	clicks   int
	longest  time.Duration // delay
}

type flight struct {
	arrival time.Duration
	number  int64
}

func newPlayer() *player {
	return &player{Buffer: jitter.New(new(tone), jitter.Options{}), period: codec.FrameDuration, random: rand.New(rand.NewPCG(1, 1))}
}

func (p *player) run(d time.Duration) {
	var pcm [160]int16
	for end := p.now + d; p.now < end; p.now += 10 * ms {
		for ; time.Duration(p.next)*p.period <= p.now; p.next++ {
			delay := time.Duration(p.random.Int64N(int64(p.jitter) + 1))
			p.inFlight = append(p.inFlight, flight{time.Duration(p.next)*p.period + delay, p.next})
		}
		p.inFlight = slices.DeleteFunc(p.inFlight, func(f flight) bool {
			if f.arrival <= p.now {
				p.Push(f.arrival, jitter.Frame{Number: f.number, Data: testframes.Speech(0), Protection: p.protection})
			}
			return f.arrival <= p.now
		})
		if !p.stalled {
			p.Read(p.now, pcm[:])
			p.listen(pcm[:])
		}
	}
}

func (p *player) listen(pcm []int16) {
	const steepest = 2 * 2 * math.Pi * toneLevel / tonePeriod
	last := p.last
	for _, sample := range pcm {
		if step := float64(sample - last); step > steepest || step < -steepest {
			p.clicks++
		}
		last = sample
	}
	p.last, p.longest = last, max(p.longest, p.Delay())
}

// normal is the most delay that a clean link needs, with 10 ms reads.
const normal = jitter.DefaultMinDelay + 25*ms

func TestClockDriftForAnHour(t *testing.T) {
	for name, ppm := range map[string]int{"fast": -200, "slow": 200} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPlayer()
			p.period += codec.FrameDuration * time.Duration(ppm) / 1e6
			p.run(time.Hour)
			if stats := p.Stats(); stats.Concealed > 0 || stats.Played < p.next-3 || p.clicks > 0 || p.longest > normal {
				t.Errorf("%+v of %d frames, %d clicks, up to %v of delay", stats, p.next, p.clicks, p.longest)
			}
		})
	}
}

func TestDelayFollowsJitterUpAndDown(t *testing.T) {
	p := newPlayer()
	p.run(5 * time.Second)
	p.jitter = 300 * ms
	p.run(3 * time.Second)
	before := p.Stats().Concealed
	p.run(7 * time.Second)
	if concealed := p.Stats().Concealed - before; concealed > 3 || p.Delay() < 250*ms || p.Delay() > 350*ms {
		t.Errorf("in jitter: %d frames concealed, at a delay of %v", concealed, p.Delay())
	}
	p.jitter = 0
	p.run(time.Second)
	p.clicks, before = 0, p.Stats().Concealed
	p.run(9 * time.Second)
	if p.Delay() > normal || p.clicks > 0 || p.Stats().Concealed > before {
		t.Errorf("10 s later: a delay of %v, %d clicks, %+v", p.Delay(), p.clicks, p.Stats())
	}
}

func TestDelayReturnsAfterTheConsumerStalls(t *testing.T) {
	for _, stall := range []time.Duration{300 * ms, 2 * time.Second} {
		p := newPlayer()
		p.run(5 * time.Second)
		p.stalled = true
		p.run(stall)
		p.stalled = false
		p.run(10 * time.Second)
		if p.Delay() > normal || !p.Speaking() {
			t.Errorf("10 s after a stall of %v the delay is %v", stall, p.Delay())
		}
	}
}

func TestDelayMakesRoomForParity(t *testing.T) {
	p := newPlayer()
	p.run(2 * time.Second)
	p.protection = 80 * ms
	p.run(5 * time.Second)
	if p.Delay() < 90*ms || p.Delay() > 105*ms {
		t.Errorf("with parity the delay is %v", p.Delay())
	}
	p.protection = 0
	p.run(10 * time.Second)
	if p.Delay() > normal || p.clicks > 0 || p.Stats().Concealed > 0 {
		t.Errorf("after it: a delay of %v, %d clicks, %+v", p.Delay(), p.clicks, p.Stats())
	}
}

func TestSteadyJitterConcealsLittle(t *testing.T) {
	p := newPlayer()
	p.jitter = 60 * ms
	p.run(time.Minute)
	if stats := p.Stats(); stats.Concealed > stats.Played/200 || p.longest > 90*ms {
		t.Errorf("%+v, with up to %v of delay", stats, p.longest)
	}
}

// Whatever comes, frames play at most once and in order, and a sound stream is then heard.
func TestAnyArrivalsPlayInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 100 {
		var played []int64
		b := jitter.New(new(tone), jitter.Options{OnPlay: func(number int64, _ time.Duration) { played = append(played, number) }})
		pcm := make([]int16, codec.FrameSamples)
		reach := int64(1 + random.IntN(30))
		for n := range int64(1000) {
			now := time.Duration(n) * codec.FrameDuration
			frame := jitter.Frame{Number: n, Data: testframes.Speech(0)}
			if n < 300 {
				frame.Number += random.Int64N(2*reach) - reach
				frame.Data = [][]byte{frame.Data, frame.Data, testframes.Silence(), nil}[random.IntN(4)]
				frame.Recovered = random.IntN(8) == 0
			}
			b.Push(now, frame)
			b.Read(now, pcm)
		}
		if !slices.IsSorted(played) || len(slices.Compact(slices.Clone(played))) != len(played) || played[len(played)-1] < 995 {
			t.Fatalf("played %v", played)
		}
	}
}
