package server_test

import (
	"context"
	"net"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/assert"
	"go.uber.org/goleak"

	"github.com/klms-voice/klms/internal/rtc"
	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/rtpcodec"
	"github.com/klms-voice/klms/server"
)

const handshakeStages = 7

// abandon goes so far into a join, and drops its socket without a word.
func (s site) abandon(endpoint *rtc.Endpoint, stage int, wait time.Duration) {
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	if stage == 0 {
		if conn, err := net.Dial("tcp", s.url[len("http://"):]); assert.NoError(s.t, err) {
			_, _ = conn.Write([]byte("GET /r/r/ws HTTP/1.1\r\n"))
			_ = conn.Close()
		}
		return
	}
	conn, _, err := websocket.Dial(ctx, s.url+"/r/r"+signal.SocketSuffix, nil) //nolint:bodyclose // Dial closes it
	if !assert.NoError(s.t, err) {
		return
	}
	peer, err := endpoint.NewPeer(func(rtpcodec.Packet, uint8) {})
	assert.NoError(s.t, err)
	defer peer.Close()
	defer func() { _ = conn.CloseNow() }()
	var welcome signal.Message
	for _, step := range []func() error{
		func() error {
			offer, err := peer.Offer()
			assert.NoError(s.t, err)
			return wsjson.Write(ctx, conn, signal.Message{Type: signal.Join, SDP: offer})
		},
		func() error { return wsjson.Read(ctx, conn, &welcome) },
		func() error { return peer.Accept(welcome.SDP) },
		func() error { time.Sleep(wait); return nil }, // somewhere in ICE or DTLS
		func() error {
			select {
			case <-peer.Connected():
			case <-peer.Ended():
			}
			return nil
		},
	}[:stage-1] {
		assert.NoError(s.t, step())
	}
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // pools empty over two collections
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// It is not parallel, because it counts the whole process's goroutines and memory.
func TestAbruptJoinsLeaveNothingBehind(t *testing.T) {
	s := startSite(t, server.Config{})
	idle := goleak.IgnoreCurrent()
	abandonMany := func(joins int) {
		const atOnce = 5
		var joining sync.WaitGroup
		for first := range atOnce {
			joining.Go(func() {
				for n := first; n < joins; n += atOnce {
					endpoint, err := rtc.NewClient()
					if assert.NoError(t, err) {
						s.abandon(endpoint, n%handshakeStages, time.Duration(n%50)*100*time.Microsecond)
						_ = endpoint.Close()
					}
				}
			})
		}
		joining.Wait()
		eventually(t, "the server is as it was", func() bool { return s.Stats().Participants == 0 && goleak.Find(idle) == nil })
	}
	abandonMany(5 * handshakeStages) // fills the tables that are made on first use
	before := liveHeap()
	abandonMany(500)
	grown := liveHeap() - before
	t.Logf("the heap grew by %d KiB", grown>>10)
	assert.Less(t, grown, 500<<10)
	assert.Zero(t, s.Stats().Rooms+s.Stats().Handshakes)
}
