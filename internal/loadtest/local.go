package loadtest

import (
	"net"
	"net/http"
	"net/netip"

	"github.com/klms-voice/klms/server"
)

// Serve starts a server on loopback, in this process, and returns a room's link.
func Serve() (url string, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	voice, err := server.New(server.Config{
		Advertise: []netip.Addr{netip.MustParseAddr("127.0.0.1")},
		Limits:    server.Limits{JoinsPerMinute: maxClients}, // they all come from one address
	})
	if err != nil {
		_ = listener.Close()
		return "", nil, err
	}
	front := &http.Server{Handler: voice}
	go func() { _ = front.Serve(listener) }() // it ends at stop, and clients report any earlier end
	return "http://" + listener.Addr().String() + "/r/loadtest", func() {
		_ = front.Close()
		_ = voice.Close()
	}, nil
}
