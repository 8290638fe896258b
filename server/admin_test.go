package server_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/client"
	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/server"
	"github.com/klms-voice/klms/server/token"
)

func (s site) admin(method, path string, want int) string {
	s.t.Helper()
	response, text := ask(s.t, method, s.url+"/admin/rooms"+path, bearer(sign(s.t, "", token.Admin)), "")
	require.Equal(s.t, want, response.StatusCode, "%s %s: %s", method, path, text)
	return text
}

func (c *caller) key() string {
	self, _ := c.Participant(c.ID())
	return self.Key
}

// find waits until the roster has someone, in a state that ok accepts.
func (c *caller) find(t *testing.T, name string, ok func(client.Participant) bool) (found client.Participant) {
	t.Helper()
	eventually(t, name+" is listed so", func() bool {
		for _, found = range c.Participants() {
			if found.Name == name && (ok == nil || ok(found)) {
				return true
			}
		}
		return false
	})
	return found
}

func isSilenced(p client.Participant) bool { return p.Silenced }

func (c *caller) hearsNobody() bool { return len(c.Stats().Talkers) == 0 }

func (c *caller) endsWith(t *testing.T, code string) {
	t.Helper()
	<-c.Done()
	refusal, ok := errors.AsType[*client.RefusalError](c.Err())
	require.True(t, ok, c.Err())
	assert.Equal(t, code, refusal.Code)
}

// onOneNodeAndThree runs a test with three sites that are the same, and with a cluster.
func onOneNodeAndThree(t *testing.T, test func(t *testing.T, a, b, c site)) {
	t.Parallel()
	t.Run("one node", func(t *testing.T) {
		s := newSite(t, server.Config{Secret: secret})
		test(t, s, s, s)
	})
	t.Run("three nodes", func(t *testing.T) {
		nodes := newCluster(t)
		test(t, nodes[0], nodes[1], nodes[2])
	})
}

func TestAdminAPI(t *testing.T) {
	onOneNodeAndThree(t, func(t *testing.T, a, b, c site) {
		assert.JSONEq(t, `{"rooms":[],"partial":false}`, c.admin(http.MethodGet, "", http.StatusOK))
		ada, bo, cy := a.enter("Ada", token.Talk), b.enter("Bo", token.Listen), a.enter("Cy", token.Listen)
		bo.Impair(client.Impairment{Loss: 0.2})
		ada.talk()
		assert.JSONEq(t, `{"rooms":[{"name":"r","participants":3}],"partial":false}`, c.admin(http.MethodGet, "", http.StatusOK))
		eventually(t, "Bo's link shows its loss", func() bool {
			var room struct {
				Participants []struct {
					Key, Codec string
					Layers     int
					Downlink   struct {
						Loss float64 `json:"loss_percent"`
					}
				}
			}
			must(t, json.Unmarshal([]byte(c.admin(http.MethodGet, "/r", http.StatusOK)), &room))
			p := room.Participants[1]
			return p.Key == bo.key() && p.Codec == "audio/KLMS" && p.Layers > 0 && p.Downlink.Loss > 1
		})

		path := "/r/participants/" + ada.key()
		c.admin(http.MethodPut, path+"/silence", http.StatusNoContent)
		bo.find(t, "Ada", isSilenced)
		eventually(t, "Ada is not heard", bo.hearsNobody)
		c.admin(http.MethodDelete, path+"/silence", http.StatusNoContent)
		eventually(t, "Ada is heard again", bo.hasHeard(100*time.Millisecond))
		c.admin(http.MethodDelete, path, http.StatusNoContent)
		ada.endsWith(t, signal.Removed)
		c.admin(http.MethodDelete, path, http.StatusNotFound)
		c.admin(http.MethodGet, "/other", http.StatusNotFound)

		c.admin(http.MethodDelete, "/r", http.StatusNoContent)
		bo.endsWith(t, signal.RoomClosed)
		cy.endsWith(t, signal.RoomClosed)
	})
}

func TestAdminAPINeedsItsOwnRight(t *testing.T) {
	s := newSite(t, server.Config{Secret: secret})
	for presented, want := range map[string]int{"": http.StatusUnauthorized, sign(t, "r", token.Moderate): http.StatusForbidden} {
		response, _ := ask(t, http.MethodDelete, s.url+"/admin/rooms/r", bearer(presented), "")
		assert.Equal(t, want, response.StatusCode)
	}
}

func TestModeration(t *testing.T) {
	onOneNodeAndThree(t, func(t *testing.T, a, b, c site) {
		header, session := bearer(sign(t, "r", token.Talk)), "a session that is long enough"
		moderator := a.enter("Mo", token.Moderate)
		first, _ := b.joinAs(header, session)
		must(t, moderator.Silence(t.Context(), moderator.find(t, "Guest", nil).ID, true))
		silenced := moderator.find(t, "Guest", isSilenced)

		second, _ := c.joinAs(header, session)
		assert.Equal(t, signal.Replaced, awaitMessage(t, first, signal.Error).Code)
		again := moderator.find(t, "Guest", func(p client.Participant) bool { return p.ID != silenced.ID })
		eventually(t, "its new node keeps it silenced", func() bool {
			var room struct{ Participants []struct{ Silenced bool } }
			must(t, json.Unmarshal([]byte(a.admin(http.MethodGet, "/r", http.StatusOK)), &room))
			return len(room.Participants) == 2 && room.Participants[1].Silenced
		})
		must(t, moderator.Remove(t.Context(), again.ID))
		assert.Equal(t, signal.Removed, awaitMessage(t, second, signal.Error).Code)
	})
}

// metric sums a metric's series. A histogram gives its count.
func metric(t *testing.T, from prometheus.Gatherer, name string) (sum float64) {
	t.Helper()
	families, err := from.Gather()
	must(t, err)
	for _, family := range families {
		for _, m := range family.GetMetric() {
			if family.GetName() == "klms_"+name {
				sum += m.GetCounter().GetValue() + m.GetGauge().GetValue() + float64(m.GetHistogram().GetSampleCount())
			}
		}
	}
	return sum
}

func TestMetricsSayWhyACallSoundsBad(t *testing.T) {
	registry := prometheus.NewRegistry()
	s := newSite(t, server.Config{Metrics: registry})
	talker, listener := s.dial("r", client.Options{NoDTX: true, Uplink: client.Impairment{Loss: 0.15}}), s.dial("r", client.Options{})
	talker.talk()
	eventually(t, "all layers come", listener.hasLayers(codec.MaxLayers, codec.MaxLayers))
	assert.Zero(t, metric(t, registry, "frames_without_side_information_total"))

	s.dial("r", client.Options{Downlink: client.Impairment{Loss: 0.15}})
	must(t, listener.SetCap(t.Context(), 1))
	for _, name := range []string{
		"participants", "joins_total", "layers_sent", "frames_without_side_information_total", "forwarding_delay_seconds",
		"link_packets_lost_total", "frames_recovered_total", "packets_protected_total",
	} {
		eventually(t, name+" has counted", func() bool { return metric(t, registry, name) > 0 })
	}
	problems, err := testutil.GatherAndLint(registry)
	must(t, err)
	assert.Empty(t, problems)
}
