package adapt

import (
	"encoding/binary"
	"math"
	"sync"
	"time"

	"github.com/pion/interceptor"
	"github.com/pion/rtp"
	"github.com/pion/sdp/v3"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/rtpcodec"
)

// A stream is one KLMS track on its way to one subscriber.
type stream struct {
	connection *connection
	writer     interceptor.RTPWriter
	numberID   uint8 // of the transport-wide number's header extension, or 0

	writing sync.Mutex
	header  rtp.Header // a copy, since pion gives every subscriber the same
	payload [rtpcodec.MaxPayloadBytes]byte

	// Guarded by the connection's lock.
	depacketizer rtpcodec.Depacketizer
	packetizer   *rtpcodec.Packetizer
	layers       int
	sent         receptions
}

func newStream(c *connection, info *interceptor.StreamInfo, writer interceptor.RTPWriter) *stream {
	s := &stream{connection: c, writer: writer, packetizer: rtpcodec.NewPacketizer()}
	for _, extension := range info.RTPHeaderExtensions {
		if extension.URI == sdp.TransportCCURI {
			s.numberID = uint8(extension.ID)
		}
	}
	return s
}

func (s *stream) Write(header *rtp.Header, payload []byte, attributes interceptor.Attributes) (int, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	now := s.connection.now()
	payload = s.cut(now, header, payload)
	extensions := s.header.Extensions[:0]
	s.header = *header
	s.header.Extensions = append(extensions, header.Extensions...) //nolint:gocritic // reuses the last copy's room
	if len(payload) > 0 {
		s.header.Padding, s.header.PaddingSize = false, 0 // a thin link has no room for it
	}
	n, err := s.writer.Write(&s.header, payload, attributes)
	s.record(now, len(payload))
	return n, err
}

// cut returns padding, duplicates and what is not KLMS as they came.
func (s *stream) cut(now time.Duration, header *rtp.Header, payload []byte) []byte {
	c := s.connection
	c.mu.Lock()
	defer c.mu.Unlock()
	frames, _ := s.depacketizer.Push(now, rtpcodec.Packet{Sequence: header.SequenceNumber, Timestamp: header.Timestamp, Payload: payload})
	if len(frames) == 0 {
		return payload
	}
	s.packetizer.SetPlan(c.share())
	for _, f := range frames {
		if cut := s.packetizer.Add(now, f.Talker, f.Number, f.Data); len(cut) > 0 && !codec.IsSilence(cut) {
			s.layers, c.talking[s] = codec.Layers(cut), now
		}
	}
	return s.packetizer.Next(math.MaxInt64, s.payload[:0])
}

// record reads the transport-wide number after the write, when the last interceptor has set it.
func (s *stream) record(now time.Duration, size int) {
	c := s.connection
	c.mu.Lock()
	defer c.mu.Unlock()
	s.sent.add(s.header.SequenceNumber, size)
	if number := s.header.GetExtension(s.numberID); s.numberID != 0 && len(number) == 2 {
		if c.arrivals == nil {
			c.arrivals = new(arrivals)
		}
		c.arrivals.add(binary.BigEndian.Uint16(number), now, size)
	}
}
