package gateway

import (
	"slices"
	"sync"
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/crew"
	"github.com/klms-voice/klms/internal/pipeline"
	"github.com/klms-voice/klms/internal/stock"
	"github.com/klms-voice/klms/rtpcodec"
)

const (
	// minDelay is half a client's: the stream has crossed one link and not two.
	minDelay = 10 * time.Millisecond
	// maxLag is how far a feed may fall behind before it skips ahead.
	maxLag = 200 * time.Millisecond
	// rejoinAfter is how long a talker's mix must have been the same as the shared one.
	// By then the two encoders are in nearly the same state, and a quiet moment hides the rest.
	rejoinAfter = time.Second
)

// A feed decodes one KLMS stream, each talker on a goroutine of its own, and every 20 ms
// has each mix of it encoded on another.
type feed struct {
	gateway *Gateway
	inbox   inbox
	done    chan struct{}
	running sync.WaitGroup

	mu        sync.Mutex
	listeners int
	talkers   map[uint16]*Line // the listeners whose own voice may be in the stream
	mixes     []*mix
}

func (r *Room) newFeed() *feed {
	f := &feed{gateway: r.gateway, inbox: r.gateway.newInbox(), done: make(chan struct{}), talkers: map[uint16]*Line{}}
	f.running.Go(func() { f.run(r.epoch) })
	return f
}

func (f *feed) push(packet rtpcodec.Packet) { f.inbox.put(packet) }

func (f *feed) stop() {
	close(f.done)
	f.running.Wait()
}

func (f *feed) run(at time.Duration) {
	var decoders crew.Crew[*pipeline.Talker]
	var encoders crew.Crew[*mix]
	defer decoders.Stop()
	defer encoders.Stop()
	var talkers []*pipeline.Talker
	decode := func(t *pipeline.Talker) { t.Render(at, codec.FrameSamples) }
	encode := func(m *mix) { m.play(at, talkers) }

	receiver := pipeline.NewReceiver(pipeline.ReceiverOptions{MinDelay: minDelay})
	at += (f.gateway.now() - at).Truncate(codec.FrameDuration)
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		at += codec.FrameDuration
		timer.Reset(at - f.gateway.now())
		select {
		case <-timer.C:
		case <-f.done:
			return
		}
		if lag := f.gateway.now() - at; lag > maxLag {
			at += lag.Truncate(codec.FrameDuration)
		}
		for range len(f.inbox.full) {
			a := <-f.inbox.full
			_ = receiver.Push(a.at, a.Packet) // the room wrote it
			f.inbox.recycle(a)
		}
		talkers = receiver.Prepare(at)
		decoders.Run(talkers, decode)
		f.mu.Lock()
		f.regroup(at, talkers)
		encoders.Run(f.mixes, encode)
		f.mu.Unlock()
	}
}

func (f *feed) add(l *Line, id uint16) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.listeners++
	l.id, f.talkers[id] = id, l
	shared := f.shared(l.options.Codec)
	if shared == nil {
		shared = f.newMix(l.options.Codec)
	}
	shared.add(l)
}

// remove takes a line that may not be there, and returns how many are left.
func (f *feed) remove(l *Line) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	if l.mix != nil {
		f.listeners--
		delete(f.talkers, l.id)
		f.leaveMix(l)
	}
	return f.listeners
}

// regroup gives each listener who is among the talkers a mix of its own, and takes it back later.
func (f *feed) regroup(at time.Duration, talkers []*pipeline.Talker) {
	for _, t := range talkers {
		l := f.talkers[t.ID()]
		if l == nil {
			continue
		}
		if shared := l.mix; len(shared.listeners) > 1 {
			f.leaveMix(l)
			f.newMix(shared.codec).add(l)
			l.mix.follow(shared)
		}
		l.mix.without, l.mix.neededAt = l.id, at
	}
	for _, m := range slices.Backward(f.mixes) {
		if m.without == tapID || at-m.neededAt < rejoinAfter || !m.quiet() {
			continue
		}
		if l, shared := m.listeners[0], f.shared(m.codec); shared != nil {
			f.leaveMix(l)
			shared.add(l)
		} else {
			m.without = tapID
		}
	}
}

// shared returns the mix of every talker in a codec, or nil.
func (f *feed) shared(c *stock.Codec) *mix {
	for _, m := range f.mixes {
		if m.codec == c && m.without == tapID {
			return m
		}
	}
	return nil
}

func (f *feed) newMix(c *stock.Codec) *mix {
	f.gateway.Encoders.Add(1)
	m := &mix{codec: c, encoder: c.NewEncoder()}
	f.mixes = append(f.mixes, m)
	return m
}

func (f *feed) leaveMix(l *Line) {
	m := l.mix
	l.mix, m.listeners = nil, slices.DeleteFunc(m.listeners, func(other *Line) bool { return other == l })
	if len(m.listeners) == 0 {
		f.gateway.Encoders.Add(-1)
		f.mixes = slices.DeleteFunc(f.mixes, func(other *mix) bool { return other == m })
	}
}
