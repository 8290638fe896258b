// Package rtc is the WebRTC under the server and the Go client: one port,
// and for each peer a connection with one audio stream each way. It keeps
// pion/webrtc out of everything else.
package rtc

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/pion/ice/v2"
	"github.com/pion/logging"
	"github.com/pion/sdp/v3"
	"github.com/pion/transport/v2/stdnet"
	"github.com/pion/webrtc/v3"
	"go.uber.org/zap"

	"github.com/klms-voice/klms/internal/icemux"
	"github.com/klms-voice/klms/internal/stock"
	"github.com/klms-voice/klms/internal/udpbatch"
	"github.com/klms-voice/klms/rtpcodec/pionv3"
)

const (
	// socketBuffer rides out a stall with hundreds of talkers, where the system allows it.
	socketBuffer = 4 << 20
	// portTries is how often a number that is free for UDP may turn out to be taken for TCP.
	portTries = 20
	// handshakeRetry takes the place of DTLS's second. Its first packet can arrive before pion is ready for it.
	handshakeRetry = 250 * time.Millisecond
)

// An Endpoint is a port on all interfaces, and the peers that use it.
type Endpoint struct {
	// Drops is nil on a client.
	Drops *icemux.Drops

	mux      ice.UDPMux
	engine   *webrtc.MediaEngine
	settings webrtc.SettingEngine
	port     int
	client   bool
}

// NewServer opens an ICE-lite Endpoint on a port, for UDP and TCP, or on any free
// one if port is 0. It takes media only from the addresses that allow accepts.
func NewServer(port int, allow func(netip.Addr) bool, log *zap.Logger) (*Endpoint, error) {
	udp, tcp, err := listenBoth(port)
	for try := 1; err != nil && port == 0 && try < portTries; try++ {
		udp, tcp, err = listenBoth(port)
	}
	if err != nil {
		return nil, fmt.Errorf("media port: %w", err)
	}
	batched, err := udpbatch.New(udp)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("media port: %w", err), tcp.Close())
	}
	mux := icemux.New(batched, tcp, allow)
	e := &Endpoint{Drops: &mux.Drops, mux: mux, port: portOf(udp)}
	settings := webrtc.SettingEngine{LoggerFactory: pionLogs{log.Sugar()}}
	settings.SetLite(true)
	// The mux names the candidates. Left to itself, pion would list the interfaces for each peer.
	settings.SetNet(new(stdnet.Net))
	settings.SetNetworkTypes([]webrtc.NetworkType{webrtc.NetworkTypeUDP4, webrtc.NetworkTypeUDP6})
	return e.start(settings)
}

// NewClient opens an Endpoint on any free UDP port. Where UDP is blocked its peers dial TCP.
func NewClient() (*Endpoint, error) {
	udp, err := listenUDP(0)
	if err != nil {
		return nil, err
	}
	logs := pionLogs{zap.NewNop().Sugar()}
	mux := clientMux{ice.NewUDPMuxDefault(ice.UDPMuxParams{UDPConn: udp, Logger: logs}), icemux.Loopbacks(udp)}
	e := &Endpoint{mux: mux, port: portOf(udp), client: true}
	settings := webrtc.SettingEngine{LoggerFactory: logs}
	settings.SetIncludeLoopbackCandidate(true)
	settings.SetNetworkTypes([]webrtc.NetworkType{webrtc.NetworkTypeUDP4, webrtc.NetworkTypeUDP6, webrtc.NetworkTypeTCP4, webrtc.NetworkTypeTCP6})
	return e.start(settings)
}

func (e *Endpoint) start(settings webrtc.SettingEngine) (*Endpoint, error) {
	engine, err := e.newMediaEngine()
	if err != nil {
		_ = e.Close()
		return nil, err
	}
	settings.SetICEUDPMux(e.mux)
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	settings.SetDTLSRetransmissionInterval(handshakeRetry)
	e.engine, e.settings = engine, settings
	return e, nil
}

func (e *Endpoint) newMediaEngine() (*webrtc.MediaEngine, error) {
	engine := new(webrtc.MediaEngine)
	if err := pionv3.RegisterCodec(engine); err != nil {
		return nil, err
	}
	for i := 0; i < len(stock.Codecs) && !e.client; i++ {
		// An answer takes the offer's payload type, so these need only differ.
		codec := webrtc.RTPCodecParameters{RTPCodecCapability: capability(stock.Codecs[i]), PayloadType: webrtc.PayloadType(i)}
		if err := engine.RegisterCodec(codec, webrtc.RTPCodecTypeAudio); err != nil {
			return nil, err
		}
	}
	level := webrtc.RTPHeaderExtensionCapability{URI: sdp.AudioLevelURI}
	return engine, engine.RegisterHeaderExtension(level, webrtc.RTPCodecTypeAudio)
}

func listenUDP(port int) (*net.UDPConn, error) {
	conn, err := net.ListenUDP("udp", &net.UDPAddr{Port: port})
	if err != nil {
		return nil, err
	}
	_ = conn.SetReadBuffer(socketBuffer) // the default size works too
	_ = conn.SetWriteBuffer(socketBuffer)
	return conn, nil
}

func listenBoth(port int) (*net.UDPConn, net.Listener, error) {
	udp, err := listenUDP(port)
	if err != nil {
		return nil, nil, err
	}
	tcp, err := net.ListenTCP("tcp", &net.TCPAddr{Port: portOf(udp)})
	if err != nil {
		_ = udp.Close()
		return nil, nil, err
	}
	return udp, tcp, nil
}

func portOf(udp *net.UDPConn) int { return udp.LocalAddr().(*net.UDPAddr).Port }

// Port is the port in use.
func (e *Endpoint) Port() int { return e.port }

// Close closes the sockets. Close the peers first.
func (e *Endpoint) Close() error { return e.mux.Close() }

// clientMux shows pion one candidate for each IP version. All the machine's
// addresses lead to the same socket, and for each candidate pion would start
// another reader of it, which would reorder the packets.
type clientMux struct {
	*ice.UDPMuxDefault
	addresses []net.Addr
}

func (m clientMux) GetListenAddresses() []net.Addr { return m.addresses }

// pionLogs puts pion's logs at the debug level: it reports ordinary hang-ups as errors.
type pionLogs struct{ log *zap.SugaredLogger }

func (l pionLogs) NewLogger(scope string) logging.LeveledLogger { return pionLogs{l.log.Named(scope)} }

func (pionLogs) Trace(string)                        {}
func (pionLogs) Tracef(string, ...any)               {}
func (l pionLogs) Debug(message string)              { l.log.Debug(message) }
func (l pionLogs) Debugf(format string, args ...any) { l.log.Debugf(format, args...) }
func (l pionLogs) Info(message string)               { l.log.Debug(message) }
func (l pionLogs) Infof(format string, args ...any)  { l.log.Debugf(format, args...) }
func (l pionLogs) Warn(message string)               { l.log.Debug(message) }
func (l pionLogs) Warnf(format string, args ...any)  { l.log.Debugf(format, args...) }
func (l pionLogs) Error(message string)              { l.log.Debug(message) }
func (l pionLogs) Errorf(format string, args ...any) { l.log.Debugf(format, args...) }
