package room

import (
	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/rtpcodec"
)

// prerollFrames are sent from before a talker was selected, so that its first syllable is whole.
const prerollFrames = 3

// A history holds a talker's last frames.
type history [prerollFrames + 1]struct {
	number int64
	size   int
	data   [codec.MaxFrameBytes]byte
}

func (h *history) add(f rtpcodec.Frame) {
	slot := &h[uint64(f.Number)%uint64(len(h))]
	slot.number, slot.size = f.Number, copy(slot.data[:], f.Data)
}

// withPreroll puts the speech that came just before frames in front of them. The
// result is valid until the next call.
func (r *Room) withPreroll(talker *Member, frames []rtpcodec.Frame) []rtpcodec.Frame {
	h := &talker.history
	r.frames = r.frames[:0]
	for number := frames[0].Number - prerollFrames; number < frames[0].Number; number++ {
		slot := &h[uint64(number)%uint64(len(h))]
		if data := slot.data[:slot.size]; slot.number == number && len(data) > 0 && !codec.IsSilence(data) {
			r.frames = append(r.frames, rtpcodec.Frame{Number: number, Data: data})
		}
	}
	r.frames = append(r.frames, frames...)
	return r.frames
}
