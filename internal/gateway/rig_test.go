package gateway_test

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/gateway"
	"github.com/klms-voice/klms/internal/pipeline"
	"github.com/klms-voice/klms/internal/room"
	"github.com/klms-voice/klms/internal/stock"
	"github.com/klms-voice/klms/rtpcodec"
)

const tick = codec.FrameDuration

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A rig is a room and its gateway, in virtual time.
type rig struct {
	*gateway.Gateway
	t      *testing.T
	media  *room.Room
	room   *gateway.Room
	epoch  time.Time
	lastID uint16
	people []*person
}

func inRig(t *testing.T, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, epoch: time.Now(), media: room.New(room.Options{})}
		r.Gateway = gateway.New(100, r.now)
		r.room = r.Room(r.media)
		time.Sleep(3 * time.Millisecond) // so that no packet comes just as a mix is made
		test(r)
	})
}

func (r *rig) now() time.Duration { return time.Since(r.epoch) }

// run has everyone say what they have to, frame by frame.
func (r *rig) run(d time.Duration) {
	for range d / tick {
		for _, p := range r.people {
			p.step()
			synctest.Wait()
		}
		r.media.Flush(r.now())
		time.Sleep(tick)
	}
	synctest.Wait()
}

// A person has a stock codec, or KLMS if that is nil.
type person struct {
	rig      *rig
	id       uint16
	member   *room.Member
	line     *gateway.Line
	receiver *pipeline.Receiver
	// queue holds what it sends in each coming frame's time.
	queue [][]rtpcodec.Packet

	mu      sync.Mutex
	heard   []int16
	packets []rtpcodec.Packet // sent to it, without their payloads
	frames  []int64           // the numbers of the speech that it was sent as KLMS
}

func (r *rig) join(c *stock.Codec) *person {
	r.lastID++
	p := &person{rig: r, id: r.lastID}
	r.people = append(r.people, p)
	if c == nil {
		p.joinAsKLMS()
		return p
	}
	decoder := c.NewDecoder()
	p.line = must(r.room.Open(gateway.Options{
		Codec: c, Chooses: true,
		Talk: func(packet rtpcodec.Packet, level uint8) { must(p.member.Receive(r.now(), packet, level)) },
		Listen: func(packet rtpcodec.Packet) {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.heard, packet.Payload = must(decoder.Decode(p.heard, packet.Payload)), nil
			p.packets = append(p.packets, packet)
		},
	}))
	r.t.Cleanup(p.line.Close)
	p.member = r.media.Join(p.id, p.line.Hear)
	p.line.Start(p.id)
	return p
}

func (p *person) joinAsKLMS() {
	var depacketizer rtpcodec.Depacketizer
	p.receiver = pipeline.NewReceiver(pipeline.ReceiverOptions{})
	p.member = p.rig.media.Join(p.id, func(packet rtpcodec.Packet) {
		p.mu.Lock()
		defer p.mu.Unlock()
		must(0, p.receiver.Push(p.rig.now(), packet))
		for _, f := range must(depacketizer.Push(p.rig.now(), packet)) {
			if len(f.Data) > 0 && !codec.IsSilence(f.Data) {
				p.frames = append(p.frames, f.Number)
			}
		}
	})
}

func (p *person) step() {
	if p.receiver != nil {
		p.mu.Lock()
		p.heard = append(p.heard, make([]int16, codec.FrameSamples)...)
		p.receiver.Read(p.rig.now(), p.heard[len(p.heard)-codec.FrameSamples:])
		p.mu.Unlock()
	}
	if len(p.queue) == 0 {
		return
	}
	for _, packet := range p.queue[0] {
		if p.line != nil {
			p.line.Push(packet)
		} else if len(packet.Payload) > 0 {
			must(p.member.Receive(p.rig.now(), packet, room.UnknownLevel))
		}
	}
	p.queue = p.queue[1:]
}

// say queues packets, one for each frame's time.
func (p *person) say(packets []rtpcodec.Packet) {
	p.queue = slices.AppendSeq(p.queue, slices.Chunk(packets, 1))
}

// encode codes audio in a stock codec, or in KLMS with DTX if that is nil.
func encode(c *stock.Codec, pcm []int16) (packets []rtpcodec.Packet) {
	sender := pipeline.NewSender(codec.EncoderOptions{DTX: true})
	payloadOf, timestamp := func(_ []byte, pcm []int16) ([]byte, error) { return sender.Encode(pcm) }, rtpcodec.Timestamp
	if c != nil {
		payloadOf, timestamp = c.NewEncoder().Encode, c.Timestamp
	}
	var sequence uint16
	for ; len(pcm) >= codec.FrameSamples; pcm = pcm[codec.FrameSamples:] {
		payload := slices.Clone(must(payloadOf(nil, pcm[:codec.FrameSamples])))
		packets = append(packets, rtpcodec.Packet{Sequence: sequence, Timestamp: timestamp(time.Duration(len(packets)) * tick), Payload: payload})
		if len(payload) > 0 {
			sequence++
		}
	}
	return packets
}

// coresOnly cuts KLMS packets as a talker's thin uplink would.
func coresOnly(packets []rtpcodec.Packet) []rtpcodec.Packet {
	for i, packet := range packets {
		if frame, err := new(rtpcodec.SampleDepacketizer).Unmarshal(packet.Payload); err == nil {
			packets[i].Payload = rtpcodec.Payloader{}.Payload(0, frame)[0]
		}
	}
	return packets
}
