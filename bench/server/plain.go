//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/pion/ice/v2"
	"github.com/pion/logging"
	"github.com/pion/rtp"
	"github.com/pion/webrtc/v3"

	"github.com/klms-voice/klms/rtpcodec"
)

// plain is the least that forwards with pion: a TrackLocalStaticRTP for each talker, on one
// UDP port, with no interceptors, RTCP, selection or rate control. It gets the same frames.
var plain = system{"plain pion", newPlainServer, joinPlain}

var opus = webrtc.RTPCodecCapability{MimeType: webrtc.MimeTypeOpus, ClockRate: rtpcodec.ClockRate, Channels: 2}

func newAPI(lite bool) (*webrtc.API, ice.UDPMux, error) {
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, nil, err
	}
	logs := &logging.DefaultLoggerFactory{DefaultLogLevel: logging.LogLevelDisabled}
	mux := webrtc.NewICEUDPMux(logs.NewLogger("mux"), conn)
	settings := webrtc.SettingEngine{LoggerFactory: logs}
	settings.SetLite(lite)
	settings.SetICEUDPMux(mux)
	settings.SetIncludeLoopbackCandidate(true)
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	var engine webrtc.MediaEngine
	err = errors.Join(
		conn.SetReadBuffer(4<<20), conn.SetWriteBuffer(4<<20),
		engine.RegisterCodec(webrtc.RTPCodecParameters{RTPCodecCapability: opus, PayloadType: 111}, webrtc.RTPCodecTypeAudio))
	return webrtc.NewAPI(webrtc.WithMediaEngine(&engine), webrtc.WithSettingEngine(settings)), mux, err
}

// describe sets an offer or an answer, and returns it with its candidates.
func describe(connection *webrtc.PeerConnection, description webrtc.SessionDescription) (string, error) {
	gathered := webrtc.GatheringCompletePromise(connection)
	if err := connection.SetLocalDescription(description); err != nil {
		return "", err
	}
	<-gathered
	return connection.LocalDescription().SDP, nil
}

type plainServer struct {
	api    *webrtc.API
	tracks sync.Map // by room and talker
}

func newPlainServer() (http.Handler, error) {
	api, _, err := newAPI(true)
	return &plainServer{api: api}, err
}

func (s *plainServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer, err := s.answer(r)
	if err != nil {
		answer = err.Error()
	}
	fmt.Fprint(w, answer)
}

func (s *plainServer) answer(r *http.Request) (string, error) {
	var seat seat
	_, pathErr := fmt.Sscanf(r.URL.Path, "/%d/%d/%d", &seat.room, &seat.index, &seat.talkers)
	offer, bodyErr := io.ReadAll(r.Body)
	connection, err := s.api.NewPeerConnection(webrtc.Configuration{})
	if err := errors.Join(pathErr, bodyErr, err); err != nil {
		return "", err
	}
	if err := connection.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeOffer, SDP: string(offer)}); err != nil {
		return "", err
	}
	for talker := range seat.talkers {
		track, err := webrtc.NewTrackLocalStaticRTP(opus, strconv.Itoa(talker), "room")
		if err != nil {
			return "", err
		}
		known, _ := s.tracks.LoadOrStore([2]int{seat.room, talker}, track)
		if track = known.(*webrtc.TrackLocalStaticRTP); talker == seat.index {
			connection.OnTrack(func(from *webrtc.TrackRemote, _ *webrtc.RTPReceiver) {
				eachPacket(from, func(packet *rtp.Packet) { _ = track.WriteRTP(packet) }) // a failure shows as loss
			})
		} else if _, err := connection.AddTrack(track); err != nil {
			return "", err
		}
	}
	answer, err := connection.CreateAnswer(nil)
	if err != nil {
		return "", err
	}
	return describe(connection, answer)
}

func eachPacket(track *webrtc.TrackRemote, handle func(*rtp.Packet)) {
	buf := make([]byte, 1500)
	var packet rtp.Packet
	for {
		n, _, err := track.Read(buf)
		if err != nil {
			return
		}
		if packet.Unmarshal(buf[:n]) == nil {
			handle(&packet)
		}
	}
}

type plainClient struct {
	mux        ice.UDPMux
	connection *webrtc.PeerConnection
	track      *webrtc.TrackLocalStaticRTP
}

func joinPlain(ctx context.Context, address string, seat seat, heard func(talker int, number uint8)) (client, error) {
	api, mux, err := newAPI(false)
	if err != nil {
		return nil, err
	}
	c := &plainClient{mux: mux}
	if c.connection, err = api.NewPeerConnection(webrtc.Configuration{}); err != nil {
		return nil, err
	}
	c.connection.OnTrack(func(track *webrtc.TrackRemote, _ *webrtc.RTPReceiver) {
		talker, _ := strconv.Atoi(track.ID()) // the server wrote it
		eachPacket(track, func(packet *rtp.Packet) { heard(talker, uint8(packet.SequenceNumber)) })
	})
	if c.track, err = webrtc.NewTrackLocalStaticRTP(opus, "voice", "client"); err != nil {
		return c, err
	}
	for talker := range seat.talkers {
		if talker != seat.index {
			if _, err := c.connection.AddTransceiverFromKind(webrtc.RTPCodecTypeAudio, webrtc.RTPTransceiverInit{Direction: webrtc.RTPTransceiverDirectionRecvonly}); err != nil {
				return c, err
			}
		}
	}
	if seat.index < seat.talkers {
		if _, err := c.connection.AddTransceiverFromTrack(c.track, webrtc.RTPTransceiverInit{Direction: webrtc.RTPTransceiverDirectionSendonly}); err != nil {
			return c, err
		}
	}
	return c, c.negotiate(ctx, fmt.Sprintf("http://%s/%d/%d/%d", address, seat.room, seat.index, seat.talkers))
}

func (c *plainClient) negotiate(ctx context.Context, url string) error {
	connected := make(chan struct{}, 1)
	c.connection.OnConnectionStateChange(func(state webrtc.PeerConnectionState) {
		if state == webrtc.PeerConnectionStateConnected {
			connected <- struct{}{}
		}
	})
	offer, err := c.connection.CreateOffer(nil)
	if err != nil {
		return err
	}
	text, err := describe(c.connection, offer)
	if err != nil {
		return err
	}
	response, err := http.Post(url, "application/sdp", strings.NewReader(text))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err := errors.Join(err, c.connection.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeAnswer, SDP: string(answer)})); err != nil {
		return fmt.Errorf("%w: %.200s", err, answer)
	}
	select {
	case <-connected:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *plainClient) send(number int, frame []byte) error {
	header := rtp.Header{Version: 2, SequenceNumber: uint16(number), Timestamp: uint32(number * rtpcodec.FrameTicks)}
	return c.track.WriteRTP(&rtp.Packet{Header: header, Payload: frame})
}

func (c *plainClient) port() int { return c.mux.GetListenAddresses()[0].(*net.UDPAddr).Port }

func (c *plainClient) close() { _, _ = c.connection.Close(), c.mux.Close() } // the server has gone already
