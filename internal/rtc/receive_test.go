package rtc

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/pion/rtp"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/klms-voice/klms/rtpcodec"
)

// connect returns a client's outlet, the server's peer, and what that receives.
func connect(t *testing.T) (*outlet, *Peer, <-chan rtpcodec.Packet) {
	open := func(e *Endpoint, err error) *Endpoint {
		require.NoError(t, err)
		t.Cleanup(func() { _ = e.Close() })
		return e
	}
	server, client := open(NewServer(0, netip.Addr.IsLoopback, zap.NewNop())), open(NewClient())
	received := make(chan rtpcodec.Packet, 1000)
	var peers [2]*Peer
	for i, e := range []*Endpoint{client, server} {
		peer, err := e.NewPeer(func(packet rtpcodec.Packet, _ uint8) {
			packet.Payload = slices.Clone(packet.Payload)
			received <- packet
		})
		require.NoError(t, err)
		t.Cleanup(func() { _ = peer.Close() })
		peers[i] = peer
	}
	text, err := peers[0].Offer()
	require.NoError(t, err)
	offer, err := ParseOffer(text)
	require.NoError(t, err)
	answer, err := peers[1].Answer(t.Context(), offer, []netip.AddrPort{netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), uint16(server.Port()))})
	require.NoError(t, err)
	require.NoError(t, peers[0].Accept(answer))
	for sequence := uint16(0); len(received) == 0; sequence++ {
		require.Less(t, sequence, uint16(3000), "no media arrives")
		peers[0].Send(rtpcodec.Packet{Sequence: sequence, Payload: []byte{0}}, 0)
		time.Sleep(10 * time.Millisecond)
	}
	return &peers[0].outlet, peers[1], received
}

// send writes any RTP header through SRTP.
func (o *outlet) send(t *testing.T, header rtp.Header, payload ...byte) {
	header.Version, header.PayloadType = 2, header.PayloadType+o.header.PayloadType
	_, err := o.writer.WriteRTP(&header, payload)
	require.NoError(t, err)
}

func next(t *testing.T, received <-chan rtpcodec.Packet, ssrc uint32) rtpcodec.Packet {
	for {
		select {
		case packet := <-received:
			if packet.SSRC == ssrc {
				return packet
			}
		case <-time.After(20 * time.Second):
			t.Fatal("no packet came")
		}
	}
}

func TestSenderMayRestartWithANewSSRC(t *testing.T) {
	t.Parallel()
	track, _, received := connect(t)
	for sequence := range uint16(maxBuffers + 10) {
		track.send(t, rtp.Header{SSRC: 7, SequenceNumber: 12676 + sequence}, 1)
		require.Equal(t, 12676+sequence, next(t, received, 7).Sequence)
	}
}

func TestPaddingArrivesEmptyAndOtherCodecsDoNot(t *testing.T) {
	t.Parallel()
	track, _, received := connect(t)
	track.send(t, rtp.Header{SSRC: 7, SequenceNumber: 1, PayloadType: 1}, 1)
	track.send(t, rtp.Header{SSRC: 7, SequenceNumber: 2, Padding: true}, 0, 0, 3)
	packet := next(t, received, 7)
	require.EqualValues(t, 2, packet.Sequence)
	require.Empty(t, packet.Payload)
}

func TestPeerWithTooManySSRCsIsEnded(t *testing.T) {
	t.Parallel()
	track, peer, received := connect(t)
	for ssrc := range uint32(maxBuffers) {
		track.send(t, rtp.Header{SSRC: 1 + ssrc}, 1)
		next(t, received, 1+ssrc)
	}
	select {
	case <-peer.Ended():
	default:
		t.Error("it goes on")
	}
}
