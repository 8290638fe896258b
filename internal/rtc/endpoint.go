// Package rtc is the WebRTC under the server and the Go client: one UDP socket,
// and for each peer a connection with one KLMS stream each way. It keeps
// pion/webrtc out of everything else.
package rtc

import (
	"fmt"
	"net"

	"github.com/pion/ice/v2"
	"github.com/pion/logging"
	"github.com/pion/sdp/v3"
	"github.com/pion/webrtc/v3"
	"go.uber.org/zap"

	"github.com/klms-voice/klms/rtpcodec/pionv3"
)

// socketBuffer rides out a stall with hundreds of talkers, where the system allows it.
const socketBuffer = 4 << 20

// An Endpoint is a UDP port on all interfaces, and the peers that use it.
type Endpoint struct {
	mux  *socketMux
	api  *webrtc.API
	port int
}

// Listen opens an Endpoint on a port, or on any free one if port is 0. A server's is ICE-lite.
func Listen(port int, lite bool, log *zap.Logger) (*Endpoint, error) {
	var engine webrtc.MediaEngine
	if err := pionv3.Register(&engine); err != nil {
		return nil, err
	}
	level := webrtc.RTPHeaderExtensionCapability{URI: sdp.AudioLevelURI}
	if err := engine.RegisterHeaderExtension(level, webrtc.RTPCodecTypeAudio); err != nil {
		return nil, err
	}
	conn, err := net.ListenUDP("udp", &net.UDPAddr{Port: port})
	if err != nil {
		return nil, fmt.Errorf("media port: %w", err)
	}
	_ = conn.SetReadBuffer(socketBuffer) // the default size works too
	_ = conn.SetWriteBuffer(socketBuffer)

	logs := pionLogs{log.Sugar()}
	e := &Endpoint{port: conn.LocalAddr().(*net.UDPAddr).Port}
	e.mux = &socketMux{ice.NewUDPMuxDefault(ice.UDPMuxParams{UDPConn: conn, Logger: logs.NewLogger("mux")}), e.port}
	settings := webrtc.SettingEngine{LoggerFactory: logs}
	settings.SetLite(lite)
	settings.SetICEUDPMux(e.mux)
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	settings.SetNetworkTypes([]webrtc.NetworkType{webrtc.NetworkTypeUDP4, webrtc.NetworkTypeUDP6})
	// No interceptors: loss and rate are handled in the payload.
	e.api = webrtc.NewAPI(webrtc.WithMediaEngine(&engine), webrtc.WithSettingEngine(settings))
	return e, nil
}

// Port is the UDP port in use.
func (e *Endpoint) Port() int { return e.port }

// Close closes the socket. Close the peers first.
func (e *Endpoint) Close() error { return e.mux.Close() }

// socketMux shows pion one candidate for each IP version. All the machine's
// addresses lead to the same socket, and for each candidate pion would start
// another reader of it, which would reorder the packets.
type socketMux struct {
	*ice.UDPMuxDefault
	port int
}

func (m *socketMux) GetListenAddresses() []net.Addr {
	return []net.Addr{
		&net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: m.port},
		&net.UDPAddr{IP: net.IPv6loopback, Port: m.port},
	}
}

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
