package jitter

import (
	"time"

	"github.com/klms-voice/klms/codec"
)

const (
	// slack is the excess delay that is left alone even in a pause.
	slack = 8 * time.Millisecond
	// Speech itself is stretched only when the delay is this far out...
	urgentShortage = 25 * time.Millisecond
	urgentExcess   = 80 * time.Millisecond
	// ...or when no pause has come to mend it for this many frames.
	patienceFrames = 150
	// pauseFrames of quiet are a pause, and not a stop within a word.
	pauseFrames = 5
	// stretchSpacing is the least number of frames from one stretch of speech to the next.
	stretchSpacing = 2
	// hopelessExcess is where stretching would take too long, and frames are dropped.
	hopelessExcess = 500 * time.Millisecond
)

// playout is a Buffer's place in its stream.
type playout struct {
	next      int64 // the frame that is due
	played    int64 // the last frame that was really played
	paused    bool
	unfed     int // frames made up since then
	concealed int // of those, in place of speech
	offTarget int // frames for which the delay has been wrong
	quietFor  int // frames
	unchanged int // frames since speech was last stretched
	delay     time.Duration
}

// produce makes the audio that will start at a given time.
func (b *Buffer) produce(at, readLength time.Duration) {
	pcm := b.audio.next()
	if !b.started {
		clear(pcm)
		return
	}
	quickest, spread := b.delays.estimate()
	if at-b.protectedAt > protectionMemory && !b.paused {
		b.protection = 0
	} else if b.paused && b.protection > 0 {
		b.protectedAt = at // a pause has nothing to protect
	}
	needed := max(spread, b.options.MinDelay)
	// Room for parity is made at leisure: speech is neither held up nor stretched for it.
	forParity := max(min(spread+b.protection, maxDelay)-needed, 0)
	target := min(needed, maxDelay) + forParity + readLength + margin
	excess := b.skip(at - position(b.next) - quickest - target)
	b.delay = target + excess

	s := b.frame(b.next)
	switch {
	case b.paused && excess < 0:
		b.makeUp(pcm, nil)
		b.audio.trim(samples(-excess))
	case s != nil:
		b.play(pcm, s, at)
		b.adjust(excess, excess+forParity < -urgentShortage || excess > urgentExcess)
	case !b.paused && excess+forParity < -codec.FrameDuration/2:
		b.makeUp(pcm, nil) // the frame may yet come
	default:
		b.next++
		b.makeUp(pcm, b.frame(b.next).bytes())
		if b.paused && excess > slack {
			b.audio.trim(codec.FrameSamples - samples(excess))
		}
	}
}

// skip sheds excess delay by whole frames where they hold nothing, and returns the rest.
func (b *Buffer) skip(excess time.Duration) time.Duration {
	hopeless := excess > hopelessExcess
	for excess >= codec.FrameDuration {
		frames := int64(1)
		switch {
		case b.next > b.newest && b.paused:
			frames = int64(excess / codec.FrameDuration)
		case b.next > b.newest, b.frame(b.next) != nil && !hopeless:
			return excess
		case b.frame(b.next) == nil && !b.paused && b.unfed == 0 && !hopeless:
			return excess // one concealed frame has to bridge the gap
		}
		b.next += frames
		excess -= position(frames)
	}
	return excess
}

func (b *Buffer) play(pcm []int16, s *slot, at time.Duration) {
	frame := s.bytes()
	damaged := b.decoder.Decode(pcm, frame) != nil
	b.played, b.next = b.next, b.next+1
	b.paused = isPause(frame)
	switch {
	case b.paused: // so the frames missing before it were most likely pause too
	case damaged:
		b.stats.Concealed += int64(b.concealed) + 1
	default:
		b.stats.Concealed += int64(b.concealed)
		b.stats.Played++
		if s.recovered {
			b.stats.Recovered++
		}
		if b.options.OnPlay != nil {
			b.options.OnPlay(b.played, at)
		}
	}
	b.unfed, b.concealed = 0, 0
}

// makeUp conceals a frame, or goes on with the comfort noise.
func (b *Buffer) makeUp(pcm []int16, next []byte) {
	if b.unfed >= idleFrames {
		b.paused = true
		clear(pcm)
		return
	}
	b.unfed++
	if !b.paused {
		b.concealed++
	}
	if b.decoder.ConcealBefore(pcm, next) != nil {
		clear(pcm)
	}
}

// adjust stretches the frame just decoded towards the target delay.
func (b *Buffer) adjust(excess time.Duration, urgent bool) {
	quiet := b.audio.quiet() || b.paused
	if b.quietFor++; !quiet {
		b.quietFor = 0
	}
	b.unchanged++
	if excess >= -margin/2 && excess <= slack {
		b.offTarget = 0
		return
	}
	b.offTarget++
	inPause := b.paused || b.quietFor >= pauseFrames
	if !inPause && !urgent && b.offTarget < patienceFrames {
		return
	}
	direction := 1
	if excess < 0 {
		direction = -1
	}
	period := min(max(samples(excess.Abs()), minPeriod), maxPeriod)
	if !quiet {
		if b.unchanged < stretchSpacing {
			return
		}
		var likeness float64
		period, likeness = b.audio.period(direction)
		// Steady noise has no period, and must not hold the delay for ever.
		if likeness < minLikeness && b.offTarget < 2*patienceFrames || excess > 0 && duration(period) > excess {
			return
		}
		b.unchanged = 0
	}
	if direction > 0 {
		b.audio.shorten(period)
	} else {
		b.audio.lengthen(period)
	}
}
