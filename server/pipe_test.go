package server_test

import (
	"context"
	"net"
	"net/http"
	"time"
)

// pipedClient reaches a handler through unbuffered pipes, until ctx ends.
func pipedClient(ctx context.Context, handler http.Handler) *http.Client {
	listener := pipeListener{make(chan net.Conn), ctx.Done()}
	go func() { _ = (&http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}).Serve(listener) }()
	return &http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		listener.conns <- loopbackConn{far}
		return near, nil
	}}}
}

type loopbackConn struct{ net.Conn }

func (loopbackConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv6loopback} }

type pipeListener struct {
	conns chan net.Conn
	done  <-chan struct{}
}

func (l pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.done:
		return nil, net.ErrClosed
	}
}

func (pipeListener) Close() error { return nil }

func (pipeListener) Addr() net.Addr { return &net.TCPAddr{} }
