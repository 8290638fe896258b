package server_test

import (
	"bytes"
	"context"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/pion/webrtc/v3"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"

	"github.com/klms-voice/klms/client"
	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/internal/stock"
	"github.com/klms-voice/klms/internal/testnats"
	"github.com/klms-voice/klms/server"
	"github.com/klms-voice/klms/server/token"
)

// newCluster returns nodes that forward one talker, once they have found each other.
func newCluster(t *testing.T) (nodes []site) {
	t.Parallel()
	const size = 3
	var registries []*prometheus.Registry
	nats := testnats.Start(t)
	for i := range size {
		registries = append(registries, prometheus.NewRegistry())
		nodes = append(nodes, startSite(t, server.Config{Secret: secret, NATS: []string{nats.URL()}, Talkers: 1, Metrics: registries[i]}))
	}
	for _, registry := range registries {
		eventually(t, "the nodes find each other", func() bool { return metric(t, registry, "cluster_nodes") == size })
	}
	return nodes
}

func (c *caller) hearsOnly(ids ...uint16) func() bool {
	slices.Sort(ids)
	return func() bool {
		var heard []uint16
		for _, talker := range c.Stats().Talkers {
			if talker.Speaking {
				heard = append(heard, talker.ID)
			}
		}
		slices.Sort(heard)
		return slices.Equal(heard, ids)
	}
}

type whisper struct{ loop }

func (w *whisper) Read(pcm []int16) (int, error) {
	n, err := w.loop.Read(pcm)
	for i := range pcm {
		pcm[i] /= 100
	}
	return n, err
}

func TestEachNodeCutsAndPinsForItsOwnListeners(t *testing.T) {
	nodes := newCluster(t)
	loud, quiet := nodes[0].enter("Loud", token.Talk), nodes[1].enter("Quiet", token.Talk)
	thin, pinning := nodes[2].enter("Thin", token.Listen), nodes[2].enter("Pinning", token.Listen)
	loud.talk()
	go func() { _ = quiet.Play(context.Background(), new(whisper)) }()
	loudID, quietID := thin.find(t, "Loud", nil).ID, pinning.find(t, "Quiet", nil).ID

	must(t, thin.SetCap(t.Context(), 1))
	eventually(t, "one gets the core", thin.hasLayers(codec.CoreLayers, codec.CoreLayers))
	eventually(t, "the other gets every layer", pinning.hasLayers(codec.MaxLayers, codec.MaxLayers))
	eventually(t, "only the loudest is heard", pinning.hearsOnly(loudID))
	must(t, pinning.Pin(t.Context(), quietID, true))
	eventually(t, "the pinned talker comes from its node", pinning.hearsOnly(loudID, quietID))
	eventually(t, "the other listener is unaffected", thin.hearsOnly(loudID))

	loud.Close()
	eventually(t, "the quiet one has the floor", thin.hearsOnly(quietID))
	eventually(t, "the loud one is off the roster", func() bool { return len(thin.Participants()) == 3 })
}

func TestWHIPIsDeletedThroughAnotherNode(t *testing.T) {
	nodes := newCluster(t)
	header, listener := bearer(sign(t, "r", token.Talk)), nodes[1].enter("Bo", token.Listen)
	phone := newWebPhone(t, stock.PCMU, webrtc.RTPTransceiverDirectionSendonly)
	location := phone.post(nodes[0].url+"/whip/r", header).Get("Location")
	phone.speak()
	eventually(t, "it is heard on another node", listener.hasHeard(100*time.Millisecond))
	eventually(t, "a third node ends it", func() bool {
		response, _ := ask(t, http.MethodDelete, nodes[2].url+location, header, "")
		return response.StatusCode != http.StatusServiceUnavailable
	})
	eventually(t, "it has left", func() bool { return len(listener.Participants()) == 1 })
}

func TestDrainMovesClientsOnlyWhenAnotherNodeWouldTakeThem(t *testing.T) {
	t.Parallel()
	config := server.Config{Secret: secret, NATS: []string{testnats.Start(t).URL()}}
	old := startSite(t, config)
	conn, _ := old.joinAs(bearer(sign(t, "r", token.Talk)), "")
	drained := make(chan struct{})
	go func() {
		old.Drain(t.Context())
		close(drained)
	}()
	eventually(t, "it is not ready", func() bool {
		response, _ := ask(t, http.MethodGet, old.url+"/readyz", nil, "")
		return response.StatusCode == http.StatusServiceUnavailable
	})
	stranger := config
	stranger.Secret = bytes.ToUpper(secret)
	startSite(t, stranger)
	for _, muted := range []bool{true, false} { // the news of each takes a quarter of a second
		tell(t, conn, signal.Message{Type: signal.Microphone, Participant: client.Participant{Muted: muted}})
		for m := (signal.Message{}); m.Type != signal.Roster; assert.NotEqual(t, signal.Move, m.Type) {
			m = readMessage(t, conn)
		}
	}

	startSite(t, config)
	awaitMessage(t, conn, signal.Move)
	must(t, conn.CloseNow())
	<-drained
}
