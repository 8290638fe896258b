//go:build browser

package browsertest

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/internal/testnats"
	"github.com/klms-voice/klms/server"
	"github.com/klms-voice/klms/server/web"
)

func TestDrainingNode(t *testing.T) {
	nats := testnats.Start(t)
	var old, current atomic.Pointer[server.Server]
	addNode := func() {
		node, err := server.New(server.Config{Page: web.Handler(), NATS: []string{nats.URL()}})
		require.NoError(t, err)
		t.Cleanup(func() { _ = node.Close() })
		old.Store(current.Swap(node))
	}
	addNode()
	// The load balancer has not noticed the drain, and sends a third of the requests to the old node.
	var requests atomic.Int64
	front(t, ":8080", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if node := old.Load(); node != nil && requests.Add(1)%3 == 1 {
			node.ServeHTTP(w, r)
		} else {
			current.Load().ServeHTTP(w, r)
		}
	})).Start()

	addHum(t, lobby)
	p := visit(t, chromiumAllowing, lobby).join("Ada")
	p.outlasts("a drain", time.Second, func() {
		addNode()
		old.Load().Drain(t.Context())
		require.NoError(t, old.Load().Close())
	})
	require.Equal(t, 2, current.Load().Stats().Participants)
	p.await("#head-count", "2")
}
