//go:build system && linux

package systemtest

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/pion/rtp"
	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/testframes"
	"github.com/klms-voice/klms/rtpcodec"
)

// A probe notes when each frame arrives, to the microsecond and before any buffer.
type probe struct {
	mu       sync.Mutex
	arrivals []arrival
}

type arrival struct {
	rtpcodec.Frame
	at time.Time
}

func joinPeer(tb testing.TB, link string, receive func(rtpcodec.Packet)) *peer {
	tb.Helper()
	p, err := connectPeer(tb.Context(), link, receive)
	require.NoError(tb, err)
	tb.Cleanup(p.close)
	return p
}

func listenAt(tb testing.TB, link string) *probe {
	tb.Helper()
	p, began := new(probe), time.Now()
	var depacketizer rtpcodec.Depacketizer
	joinPeer(tb, link, func(packet rtpcodec.Packet) {
		now := time.Now()
		frames, _ := depacketizer.Push(now.Sub(began), packet) // a bad payload shows as missing frames
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, f := range frames {
			if f.Data = slices.Clone(f.Data); len(f.Data) > 0 {
				p.arrivals = append(p.arrivals, arrival{f, now})
			}
		}
	})
	return p
}

func (p *probe) since(moment time.Time) []arrival {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.arrivals), func(a arrival) bool { return a.at.Before(moment) })
}

// A beacon talks without pause, and notes when it sent each frame.
type beacon struct {
	mu   sync.Mutex
	sent []time.Time
}

func talkAt(tb testing.TB, link string) *beacon {
	tb.Helper()
	testframes.Speech(0) // the first call encodes them all
	b, p := new(beacon), joinPeer(tb, link, nil)
	go func() {
		began := time.Now()
		for n := 0; sleep(tb.Context(), time.Until(began.Add(time.Duration(n)*codec.FrameDuration))); n++ {
			b.mu.Lock()
			b.sent = append(b.sent, time.Now())
			b.mu.Unlock()
			header := &rtp.Header{Version: 2, PayloadType: payloadType, SSRC: 1, SequenceNumber: uint16(n), Timestamp: uint32(n * rtpcodec.FrameTicks)}
			p.track.write(header, rtpcodec.Payloader{}.Payload(1200, testframes.Speech(n))[0])
		}
	}()
	return b
}

// trace finds the last frame sent before an arrival with the very same bytes. The frames
// repeat after 4 s, so one that was held up for longer seems younger, but not its neighbours.
func (b *beacon) trace(tb testing.TB, a arrival) (number int, delay time.Duration) {
	tb.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	for n, at := range slices.Backward(b.sent) {
		if at.Before(a.at) && slices.Equal(a.Data, testframes.Speech(n)) {
			return n, a.at.Sub(at)
		}
	}
	require.Fail(tb, "a frame arrived cut or changed")
	return 0, 0
}

// delays requires that every frame since a moment came whole and in order, and returns their delays, sorted.
func (b *beacon) delays(tb testing.TB, p *probe, since time.Time) (delays []time.Duration) {
	tb.Helper()
	last := -1
	for _, a := range p.since(since) {
		number, delay := b.trace(tb, a)
		require.True(tb, last < 0 || number == last+1, "frame %d came after frame %d", number, last)
		last, delays = number, append(delays, delay)
	}
	require.NotEmpty(tb, delays)
	slices.Sort(delays)
	return delays
}

func (b *beacon) oldest(tb testing.TB, p *probe, since time.Time) (oldest time.Duration) {
	tb.Helper()
	for _, a := range p.since(since) {
		_, delay := b.trace(tb, a)
		oldest = max(oldest, delay)
	}
	return oldest.Round(time.Millisecond)
}

func (p *probe) hears() func() bool {
	since := time.Now()
	return func() bool { return len(p.since(since)) > 5 }
}
