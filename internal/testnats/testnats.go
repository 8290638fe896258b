// Package testnats runs a real NATS server inside a test.
package testnats

import (
	"net"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// A Server listens on loopback until its test ends.
type Server struct {
	tb      testing.TB
	options *server.Options
	running *server.Server
}

// Start starts a Server on a free port, after configure has changed its options.
func Start(tb testing.TB, configure ...func(*server.Options)) *Server {
	s := &Server{tb: tb, options: &server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoLog: true, NoSigs: true}}
	for _, change := range configure {
		change(s.options)
	}
	s.Resume()
	s.options.Port = s.running.Addr().(*net.TCPAddr).Port
	tb.Cleanup(s.Stop)
	return s
}

// URL stays the same after Resume.
func (s *Server) URL() string { return s.running.ClientURL() }

// Stop closes every connection.
func (s *Server) Stop() {
	s.running.Shutdown()
	s.running.WaitForShutdown()
}

// Resume starts a stopped Server again.
func (s *Server) Resume() {
	var err error
	if s.running, err = server.NewServer(s.options.Clone()); err != nil {
		s.tb.Fatal(err)
	}
	if s.running.Start(); !s.running.ReadyForConnections(time.Minute) {
		s.tb.Fatal("NATS did not start")
	}
}
