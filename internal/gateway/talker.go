package gateway

import (
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/pipeline"
	"github.com/klms-voice/klms/internal/stock"
	"github.com/klms-voice/klms/rtpcodec"
)

const (
	sampleTime = time.Second / codec.SampleRate
	// queuedFrames may wait for the encoder before the decoder does.
	queuedFrames = 8
	// maxRecovered is the samples after which made-up audio has faded out.
	maxRecovered = 4 * codec.FrameSamples

	// A few bytes of Opus can hold 120 ms, so a talker is limited by its audio and not by its
	// packets: to what the room would take, in samples. The shortest packets count as minCharge.
	samplesPerSecond = codec.SampleRate * 3 / 2
	burstSamples     = 3 * samplesPerSecond
	minCharge        = codec.FrameSamples / 8

	// A timestamp that strays less than minPause from the audio is rounding, and one that
	// strays more than maxStray from the clock is wrong.
	minPause = 5 * time.Millisecond
	maxStray = time.Second
)

// A frame is audio on its way to the encoder.
type frame struct {
	pcm     [codec.FrameSamples]int16
	skipped int  // frames before it that have no audio
	lost    bool // as opposed to a pause
}

// A talker has a goroutine that decodes, and one that encodes.
type talker struct {
	gateway   *Gateway
	codec     *stock.Codec
	inbox     inbox
	frames    chan frame
	reception reception
	done      chan struct{}
	running   sync.WaitGroup

	// Used only by the decoder's goroutine.
	decoder stock.Decoder
	limiter *rate.Limiter
	pcm     []int16
	frame   frame
	filled  int
	// Where the last audio ended, by its timestamp and by its arrival, and what has happened since.
	endTimestamp    uint32
	endAt           time.Duration
	lost, restarted bool
}

func (g *Gateway) newTalker(c *stock.Codec, talk func(rtpcodec.Packet, uint8)) *talker {
	t := &talker{
		gateway: g, codec: c, inbox: g.newInbox(), frames: make(chan frame, queuedFrames), done: make(chan struct{}),
		limiter: rate.NewLimiter(samplesPerSecond, burstSamples), endAt: g.now(),
	}
	t.running.Go(t.decode)
	t.running.Go(func() { t.encode(talk) })
	return t
}

func (t *talker) stop() {
	close(t.done)
	t.running.Wait()
}

func (t *talker) decode() {
	defer close(t.frames)
	sorter := sorter{recycle: t.inbox.recycle}
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		var now time.Duration
		restarted := false
		select {
		case a := <-t.inbox.full:
			now = a.at // however long it was queued, what came just after it is not late
			restarted = sorter.push(a)
		case <-timer.C:
			if len(t.inbox.full) == 0 {
				now = t.gateway.now()
			}
		case <-t.done:
			return
		}
		for a, lost := sorter.pop(now); a != nil; a, lost = sorter.pop(now) {
			t.reception.add(t.codec, a, lost, restarted)
			t.lost, t.restarted, restarted = t.lost || lost > 0, t.restarted || restarted, false
			t.play(a)
			t.inbox.recycle(a)
		}
		if due, waiting := sorter.due(); waiting {
			timer.Reset(due - t.gateway.now())
		}
	}
}

// play decodes the next packet, after whatever is missing before it.
func (t *talker) play(a *arrival) {
	if len(a.Payload) == 0 {
		return
	}
	clock := time.Unix(0, int64(a.at))
	if t.limiter.TokensAt(clock) < 0 {
		t.reject()
		return
	}
	if t.restarted {
		t.decoder, t.lost = t.codec.NewDecoder(), false
	}
	gap, pcm := t.gapBefore(a), t.pcm[:0]
	switch {
	case t.lost && gap > maxRecovered:
		pcm = t.decoder.Recover(pcm, maxRecovered, nil)
	case t.lost && gap > 0:
		pcm = t.decoder.Recover(pcm, gap, a.Payload)
	}
	recovered := len(pcm)
	pcm, err := t.decoder.Decode(pcm, a.Payload)
	t.pcm = pcm
	t.limiter.ReserveN(clock, max(len(pcm), minCharge))
	if err != nil {
		t.reject()
		return
	}
	t.add(pcm[:recovered])
	t.skip(gap - recovered)
	t.add(pcm[recovered:])
	length := time.Duration(len(pcm)-recovered) * sampleTime
	t.endTimestamp, t.endAt = a.Timestamp+t.codec.Timestamp(length), a.at+length
	t.lost, t.restarted = false, false
}

func (t *talker) reject() {
	t.gateway.Rejected.Add(1)
	t.lost = true
}

// gapBefore is the number of samples between the last audio and a packet's.
func (t *talker) gapBefore(a *arrival) int {
	gap, waited := t.codec.Duration(int32(a.Timestamp-t.endTimestamp)), a.at-t.endAt
	if t.restarted || (gap-waited).Abs() > maxStray {
		gap = waited.Round(codec.FrameDuration)
	}
	if gap < 0 || gap < minPause && !t.lost {
		return 0
	}
	return int(gap / sampleTime)
}

// skip passes over a pause or a loss. Whole frames are not sent. Where only part of a
// frame was lost, that part of the frame before stays in its place.
func (t *talker) skip(samples int) {
	for samples > 0 {
		if t.filled == 0 && samples >= codec.FrameSamples {
			t.frame.skipped, t.frame.lost = t.frame.skipped+samples/codec.FrameSamples, t.lost
			samples %= codec.FrameSamples
			continue
		}
		n := min(samples, codec.FrameSamples-t.filled)
		if !t.lost {
			clear(t.frame.pcm[t.filled:][:n])
		}
		t.fill(n)
		samples -= n
	}
}

func (t *talker) add(pcm []int16) {
	for len(pcm) > 0 {
		n := copy(t.frame.pcm[t.filled:], pcm)
		t.fill(n)
		pcm = pcm[n:]
	}
}

func (t *talker) fill(samples int) {
	if t.filled += samples; t.filled == codec.FrameSamples {
		t.frames <- t.frame
		t.filled, t.frame.skipped, t.frame.lost = 0, 0, false
	}
}

func (t *talker) encode(talk func(rtpcodec.Packet, uint8)) {
	sender := pipeline.NewSender(codec.EncoderOptions{DTX: true, Narrowband: t.codec.Narrowband})
	var packet rtpcodec.Packet
	var f frame
	for f = range t.frames {
		sender.Skip(f.skipped)
		packet.Timestamp += uint32(1+f.skipped) * rtpcodec.FrameTicks
		if f.lost {
			packet.Sequence += uint16(f.skipped) // so the room sees the link's loss
		}
		if packet.Payload, _ = sender.Encode(f.pcm[:]); len(packet.Payload) > 0 { // the size is right
			talk(packet, sender.Stats().Level)
			packet.Sequence++
		}
	}
}
