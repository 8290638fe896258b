package room

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/rtpcodec"
)

const (
	// UnknownLevel stands in for the audio level of a sender that gives none: ordinary speech.
	UnknownLevel = 30

	// A voice's loudness is its recent peak, which falls at this many dB a second.
	loudnessDecay = 12
	// To take a place, a voice must be louder than its holder by so many dB: more
	// while the holder is new to it.
	overtakeMargin = 6
	newcomerMargin = 15
	newcomerTime   = time.Second
	// stalledAfter is how long a talker may send nothing and still keep its place.
	stalledAfter = 300 * time.Millisecond

	// A talker is shown as speaking for speakingHold after a level above -speakingLevel dBov.
	speakingLevel = 50
	speakingHold  = 600 * time.Millisecond
)

// A voice is what the room knows of a talker without decoding it.
type voice struct {
	peak       float64 // dBov, at heardAt
	heardAt    time.Duration
	sending    bool // its last frame was not a pause
	spokeUntil time.Duration
	selectedAt time.Duration
}

// update takes a packet's level, which is 0 for the loudest and 127 for silence.
func (v *voice) update(now time.Duration, level uint8, frames []rtpcodec.Frame) {
	newest := slices.MaxFunc(frames, func(a, b rtpcodec.Frame) int { return cmp.Compare(a.Number, b.Number) })
	paused := codec.IsSilence(newest.Data)
	v.peak = max(v.loudness(now), -float64(level))
	v.heardAt, v.sending = now, !paused
	if !paused && level < speakingLevel {
		v.spokeUntil = now + speakingHold
	}
}

func (v *voice) active(now time.Duration) bool { return v.sending && now-v.heardAt < stalledAfter }

func (v *voice) loudness(now time.Duration) float64 {
	if !v.active(now) {
		return math.Inf(-1)
	}
	return v.peak - loudnessDecay*(now-v.heardAt).Seconds()
}

func (v *voice) overtakes(now time.Duration, holder *voice) bool {
	margin := float64(overtakeMargin)
	if now-holder.selectedAt < newcomerTime {
		margin = newcomerMargin
	}
	return v.loudness(now) > holder.loudness(now)+margin
}

// contend gives a talker the place that its loudness earns, and reports whether it has one.
func (r *Room) contend(talker *Member) bool {
	place := slices.Index(r.selected, talker)
	if place < 0 {
		if len(r.selected) == r.options.Talkers {
			quietest := r.selected[0]
			for _, m := range r.selected {
				if m.voice.loudness(r.now) <= quietest.voice.loudness(r.now) {
					quietest = m
				}
			}
			if !talker.voice.overtakes(r.now, &quietest.voice) {
				return false
			}
			r.selected = without(r.selected, quietest)
		}
		place, r.selected = len(r.selected), append(r.selected, talker)
		talker.voice.selectedAt = r.now
		r.regroup(talker) // it must not hear itself
	}
	for ; place > 0 && talker.voice.overtakes(r.now, &r.selected[place-1].voice); place-- {
		r.selected[place], r.selected[place-1] = r.selected[place-1], talker
	}
	return true
}

// Speaking returns, in order, the numbers of the selected talkers who are speaking.
func (r *Room) Speaking(now time.Duration) []uint16 {
	r.lock(now)
	defer r.mu.Unlock()
	var ids []uint16
	for _, m := range r.selected {
		if r.now < m.voice.spokeUntil {
			ids = append(ids, m.id)
		}
	}
	slices.Sort(ids)
	return ids
}
