package gateway

import (
	"sync/atomic"
	"time"

	"github.com/pion/rtcp"

	"github.com/klms-voice/klms/internal/stock"
	"github.com/klms-voice/klms/rtpcodec"
)

// Options describe a Line. Its functions must not block or keep the payload.
type Options struct {
	Codec *stock.Codec
	// Talk takes the participant's voice as KLMS, with its RFC 6464 level. It is nil if the participant only listens.
	Talk func(packet rtpcodec.Packet, level uint8)
	// Listen takes the participant's mix, every 20 ms. It is nil if the participant only talks.
	Listen func(packet rtpcodec.Packet)
	// Chooses says that [Line.Personalize] may be called.
	Chooses bool
}

// inAudience reports whether the line hears the room's common mix whatever happens.
func (o Options) inAudience() bool { return o.Listen != nil && o.Talk == nil && !o.Chooses }

// A Line is one participant's audio, in one direction or both.
type Line struct {
	room     *Room
	options  Options
	talker   *talker
	personal atomic.Pointer[feed]

	// Guarded by the lock of the feed that it listens to.
	id       uint16
	mix      *mix
	sequence uint16
	sentAt   time.Duration
}

// Open returns a Line, which must be closed, or ErrFull.
func (r *Room) Open(options Options) (*Line, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.gateway.count(r.cost(options)) {
		return nil, ErrFull
	}
	if options.inAudience() {
		r.audience[options.Codec]++
	}
	l := &Line{room: r, options: options}
	if options.Talk != nil {
		l.talker = r.gateway.newTalker(options.Codec, options.Talk)
	}
	return l, nil
}

// Start begins to send the mix, without the voice that has this talker number.
func (l *Line) Start(id uint16) {
	l.room.mu.Lock()
	defer l.room.mu.Unlock()
	if l.options.Listen != nil && l.personal.Load() == nil {
		l.room.joinCommon(l, id)
	}
}

// Push takes a packet from the participant. It never blocks. An empty payload
// stands for any packet that has a sequence number and no audio.
func (l *Line) Push(packet rtpcodec.Packet) {
	if l.talker != nil {
		l.talker.inbox.put(packet)
	}
}

// Reception describes, for RTCP, what has been pushed since the last call.
func (l *Line) Reception() []rtcp.ReceptionReport {
	if l.talker == nil {
		return nil
	}
	return l.talker.reception.report()
}

// Hear takes the stream that the room sends the participant's own member. It never blocks.
func (l *Line) Hear(packet rtpcodec.Packet) {
	if f := l.personal.Load(); f != nil {
		f.push(packet)
	}
}

// Personalize makes the mix from what Hear is given, from now on. That is for a
// listener who pins or mutes a talker, or asks for its echo.
func (l *Line) Personalize() {
	r := l.room
	r.mu.Lock()
	defer r.mu.Unlock()
	if l.options.Listen == nil || l.personal.Load() != nil {
		return
	}
	r.leaveCommon(l)
	f := r.newFeed()
	f.add(l, tapID) // the room has left its voice out already, or is to echo it
	l.personal.Store(f)
}

// Close returns once the Line's functions will be called no more.
func (l *Line) Close() {
	if l.talker != nil {
		l.talker.stop()
	}
	r := l.room
	r.mu.Lock()
	defer r.mu.Unlock()
	if f := l.personal.Load(); f != nil {
		f.remove(l)
		f.stop()
	} else {
		r.leaveCommon(l)
	}
	if l.options.inAudience() {
		r.audience[l.options.Codec]--
	}
	r.gateway.count(-r.cost(l.options))
}

// send passes on the mix for the frame that starts at a time, unless its last feed already has.
func (l *Line) send(at time.Duration, payload []byte) {
	if at > l.sentAt {
		l.options.Listen(rtpcodec.Packet{Sequence: l.sequence, Timestamp: l.options.Codec.Timestamp(at), Payload: payload})
		l.sequence, l.sentAt = l.sequence+1, at
	}
}
