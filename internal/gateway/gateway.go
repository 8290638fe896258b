// Package gateway lets clients with a stock codec into a room.
//
// A stock talker is decoded and put through the send pipeline, once, and is then a
// talker like any other. For stock listeners the room's stream goes through the
// receive pipeline, once, and each different mix of it is encoded.
package gateway

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klms-voice/klms/internal/room"
	"github.com/klms-voice/klms/internal/stock"
)

// ErrFull reports that a line would take the Gateway past its limit.
var ErrFull = errors.New("klms: too many transcoded streams")

// tapID is the talker number under which the gateway listens to a room. No participant has it.
const tapID = 0

// A Gateway holds what its rooms share. It is safe for concurrent use, as are its rooms and lines.
type Gateway struct {
	// Encoders is the number of mixes being encoded.
	Encoders atomic.Int64
	// Rejected counts the packets that did not decode, or came faster than anyone talks.
	Rejected atomic.Int64
	// Dropped counts the packets that found their queue full.
	Dropped atomic.Int64

	now   func() time.Duration
	limit int

	mu      sync.Mutex
	streams int
}

// New returns a Gateway for at most so many streams, on its rooms' clock.
func New(limit int, now func() time.Duration) *Gateway { return &Gateway{now: now, limit: limit} }

// Streams is the number of streams that count towards the limit.
func (g *Gateway) Streams() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.streams
}

// count adds to the streams, unless that would pass the limit.
func (g *Gateway) count(streams int) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.streams+streams > g.limit {
		return false
	}
	g.streams += streams
	return true
}

// A Room is the gateway to one room. It runs nothing while it has no lines.
type Room struct {
	gateway *Gateway
	media   *room.Room
	// epoch sets the beat of the room's mixes. Rooms differ in it, so that they do not all encode at once.
	epoch time.Duration

	mu       sync.Mutex
	audience map[*stock.Codec]int // the lines that always share a mix
	common   *feed                // nil while nobody listens to it
	tap      *room.Member
}

// Room returns the gateway to a room.
func (g *Gateway) Room(media *room.Room) *Room {
	return &Room{gateway: g, media: media, epoch: g.now(), audience: map[*stock.Codec]int{}}
}

// cost is the number of encoders that a line may need, beside the room's other lines.
func (r *Room) cost(o Options) (streams int) {
	if o.Talk != nil {
		streams++
	}
	if o.Listen != nil && (!o.inAudience() || r.audience[o.Codec] == 0) {
		streams++
	}
	return streams
}

func (r *Room) joinCommon(l *Line, id uint16) {
	if r.common == nil {
		r.common = r.newFeed()
		r.tap = r.media.Join(tapID, r.common.push)
	}
	r.common.add(l, id)
}

func (r *Room) leaveCommon(l *Line) {
	if r.common != nil && r.common.remove(l) == 0 {
		r.tap.Leave(r.gateway.now())
		r.common.stop()
		r.common, r.tap = nil, nil
	}
}
