package rtc

import (
	"io"
	"slices"
	"sync/atomic"

	"github.com/pion/rtp"
	"github.com/pion/transport/v2/packetio"
	"github.com/pion/webrtc/v3"

	"github.com/klms-voice/klms/rtpcodec"
)

// maxBuffers bounds the SSRCs that a peer can name, since pion keeps state for each.
const maxBuffers = 256

// An inlet stands in for the buffers in which pion keeps decrypted packets until they are
// read. It hands each packet on at once, which spares the connection three goroutines and
// every packet a hop. It also takes any SSRC, so a sender may restart with a new one.
type inlet struct {
	peer    *Peer
	receive func(rtpcodec.Packet, uint8)
	buffers atomic.Int32

	// Used only by SRTP's goroutine.
	negotiated webrtc.RTPParameters
	packet     rtp.Packet
}

func (in *inlet) newBuffer(kind packetio.BufferPacketType, _ uint32) io.ReadWriteCloser {
	if in.buffers.Add(1) > maxBuffers {
		in.peer.end()
	}
	if kind == packetio.RTPBufferPacket {
		return passage{in}
	}
	return passage{io.Discard}
}

func (in *inlet) Write(data []byte) (int, error) {
	if in.negotiated.Codecs == nil {
		in.negotiated = in.peer.connection.GetTransceivers()[0].Receiver().GetParameters()
	}
	packet := &in.packet
	if err := packet.Unmarshal(data); err != nil {
		return 0, err
	}
	if !slices.ContainsFunc(in.negotiated.Codecs, func(c webrtc.RTPCodecParameters) bool { return uint8(c.PayloadType) == packet.PayloadType }) {
		return 0, webrtc.ErrCodecNotFound
	}
	level := uint8(NoLevel)
	if id := levelID(in.negotiated); id != 0 && len(packet.GetExtension(id)) > 0 {
		level = packet.GetExtension(id)[0] & levelMask
	}
	in.receive(rtpcodec.Packet{SSRC: packet.SSRC, Sequence: packet.SequenceNumber, Timestamp: packet.Timestamp, Payload: packet.Payload}, level)
	return len(data), nil
}

// A passage is a buffer that keeps nothing.
type passage struct{ io.Writer }

func (passage) Read([]byte) (int, error) { return 0, io.EOF }
func (passage) Close() error             { return nil }
