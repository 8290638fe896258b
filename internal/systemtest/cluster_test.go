//go:build system && linux

package systemtest

import (
	"net"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/rtpcodec"
)

// A cluster is three nodes behind a balancer that takes them in turn, and does not check their health.
type cluster struct {
	nats     *broker
	nodes    []*node
	balancer string
}

func startCluster(tb testing.TB) *cluster {
	c := &cluster{nats: startNATS(tb)}
	for range 3 {
		c.nodes = append(c.nodes, serve(tb, "--nats", c.nats.url))
	}
	for _, n := range c.nodes {
		within(tb, patience, "the nodes find each other", func() bool { return n.metric("klms_cluster_nodes") == 3 })
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = listener.Close() })
	c.balancer = listener.Addr().String()
	go balance(listener, c.nodes[0].address, c.nodes[1].address, c.nodes[2].address)
	return c
}

// call puts a talker on each node, in order.
func (c *cluster) call(t *testing.T) (ada, bo, cy *caller) {
	link := linkAt(c.balancer, "r")
	ada, bo, cy = dial(t, link, "Ada").talk(), dial(t, link, "Bo").talk(), dial(t, link, "Cy").talk()
	for i, who := range []*caller{ada, bo, cy} {
		require.EqualValues(t, 1, c.nodes[i].metric("klms_participants"))
		within(t, patience, "everyone sees everyone", who.sees("Ada", "Bo", "Cy"))
	}
	within(t, patience, "everyone hears everyone", allHear(ada, bo, cy))
	return ada, bo, cy
}

func TestClusterAddsLittleDelay(t *testing.T) {
	c := startCluster(t)
	var probes []*probe
	for _, n := range c.nodes {
		probes = append(probes, listenAt(t, n.link("r")))
	}
	talker := talkAt(t, c.nodes[0].link("r"))
	within(t, patience, "the last node hears", probes[2].hears())
	began := time.Now()
	time.Sleep(3 * time.Second)
	var medians []time.Duration
	for _, p := range probes {
		delays := talker.delays(t, p, began)
		assert.Greater(t, len(delays), 130)
		medians = append(medians, delays[len(delays)/2].Round(time.Microsecond))
	}
	t.Logf("every frame came bit for bit; median delay %v on the talker's node, %v on the others", medians[0], medians[1:])
	assert.LessOrEqual(t, slices.Max(medians[1:])-medians[0], 2*time.Millisecond)
}

func TestKilledNode(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	ada, bo, cy := c.call(t)
	ghost := dial(t, c.nodes[0].link("r"), "Ghost") // it knows no other node
	within(t, patience, "the ghost is listed", bo.sees("Ada", "Bo", "Cy", ghost.name))

	killed := time.Now()
	c.nodes[0].kill()
	within(t, 5*time.Second, "Ada is back", allHear(ada, bo, cy))
	for _, who := range []*caller{ada, bo, cy} {
		within(t, 10*time.Second-time.Since(killed), "no ghost is left", who.sees("Ada", "Bo", "Cy"))
	}
	missed, played := bo.missed(cy, killed)
	t.Logf("Ada heard nothing for %v and was unheard for %v; no ghost after %v; the others missed %d of %d frames, with at most %v between two",
		ada.longestGap(bo, killed), bo.longestGap(ada, killed), time.Since(killed).Round(time.Millisecond), missed, played, bo.longestGap(cy, killed))
	assertUnbroken(t, bo, cy, killed)
	assertUnbroken(t, cy, bo, killed)
}

// assertUnbroken allows a listener's buffer to wait for a frame, as it must when the machine is busy, but none to be lost.
func assertUnbroken(t *testing.T, listener, talker *caller, since time.Time) {
	t.Helper()
	received := listener.Stats().Received
	assert.Equal(t, received.Expected, received.Delivered, "frames delivered")
	assert.Less(t, listener.longestGap(talker, since), 10*codec.FrameDuration)
}

func TestDrainedNode(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	ada, bo, cy := c.call(t)
	began := time.Now()
	c.nodes[0].signal(syscall.SIGTERM)
	within(t, 5*time.Second, "the node has nobody left", c.nodes[0].hasExited)
	c.nodes[0].succeeds(t)
	within(t, patience, "everyone hears everyone", allHear(ada, bo, cy))
	t.Logf("Ada heard nothing for %v and was unheard for %v", ada.longestGap(bo, began), bo.longestGap(ada, began))
	assert.LessOrEqual(t, max(ada.longestGap(bo, began), bo.longestGap(ada, began)), time.Second)
	assertUnbroken(t, bo, cy, began)
	within(t, time.Second, "Ada is listed once", bo.sees("Ada", "Bo", "Cy"))
}

// A frozen NATS leaves its connections open.
func TestNATSStopsFor10Seconds(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"killed", "frozen"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			c := startCluster(t)
			near, far := listenAt(t, c.nodes[0].link("r")), listenAt(t, c.nodes[1].link("r"))
			talker, watcher := talkAt(t, c.nodes[0].link("r")), dial(t, c.nodes[2].link("r"), "Cy")
			within(t, patience, "the other node hears", far.hears())
			before, stopped := c.nodes[0].footprint("before"), time.Now()

			if c.nats.signal(syscall.SIGSTOP); how == "killed" {
				c.nats.kill()
			}
			time.Sleep(10 * time.Second)
			during, resumed := c.nodes[0].footprint("during"), time.Now()
			assert.True(t, watcher.sees("Cy")(), "those out of reach are still listed")
			if c.nats.signal(syscall.SIGCONT); how == "killed" {
				c.nats.restart(t)
			}
			healed := within(t, 5*time.Second, "the other node hears again", far.hears())
			within(t, 5*time.Second, "everyone is listed again", watcher.sees("Cy", "Guest", "Guest", "Guest"))

			local, oldest := talker.delays(t, near, stopped), talker.oldest(t, far, resumed)
			t.Logf("all %d frames came within the node; heap %d KiB, then %d KiB; healed in %v; the oldest frame then was %v old",
				len(local), before.heapKiB, during.heapKiB, healed, oldest)
			assert.Greater(t, len(local), 490)
			assert.Less(t, during.heapKiB, before.heapKiB+2<<10)
			assert.Less(t, oldest, 500*time.Millisecond)
		})
	}
}

// After a stall too short to break its connections, NATS delivers all that they held.
func TestNATSStalls(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	far, talker := listenAt(t, c.nodes[1].link("r")), talkAt(t, c.nodes[0].link("r"))
	within(t, patience, "the other node hears", far.hears())
	c.nats.signal(syscall.SIGSTOP)
	time.Sleep(2 * time.Second)
	resumed := time.Now()
	c.nats.signal(syscall.SIGCONT)
	within(t, patience, "the other node hears again", far.hears())
	oldest, dropped := talker.oldest(t, far, resumed), c.nodes[1].metric(`klms_cluster_messages_dropped_total{cause="stale"}`)
	t.Logf("%.0f stale frames were dropped, and the oldest that came was %v old", dropped, oldest)
	assert.Greater(t, dropped, 50.0)
	assert.Less(t, oldest, 500*time.Millisecond)
}

// BenchmarkClusterTraffic has three talkers on one node, and listeners on the other two.
func BenchmarkClusterTraffic(b *testing.B) {
	for _, listeners := range []int{2, 20, 200} {
		b.Run("listeners="+strconv.Itoa(listeners), func(b *testing.B) {
			c := startCluster(b)
			for range 3 {
				talkAt(b, c.nodes[0].link("r"))
			}
			var heard atomic.Int64
			for i := range listeners {
				joinPeer(b, c.nodes[1+i%2].link("r"), func(p rtpcodec.Packet) { heard.Add(int64(len(p.Payload) + rtpcodec.PacketOverhead)) })
			}
			time.Sleep(time.Second) // for the last news of the joins
			read := func() (published, cpu float64) {
				for _, n := range c.nodes {
					published += n.metric(`klms_cluster_bytes_total{direction="out"}`)
				}
				return published, c.nodes[1].metric("process_cpu_seconds_total")
			}
			received := c.nodes[1].metric(`klms_cluster_bytes_total{direction="in"}`)
			published, cpu := read()
			heard.Store(0)
			for b.Loop() {
				time.Sleep(time.Second)
			}
			publishedAfter, cpuAfter := read()
			kbps := 8 / b.Elapsed().Seconds() / 1000
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(heard.Load())*kbps/float64(listeners), "kbit/s/listener")
			b.ReportMetric((publishedAfter-published)*kbps, "published-kbit/s")
			b.ReportMetric((c.nodes[1].metric(`klms_cluster_bytes_total{direction="in"}`)-received)*kbps, "received-kbit/s/node")
			b.ReportMetric(100*(cpuAfter-cpu)/b.Elapsed().Seconds(), "%core/node")
			b.ReportMetric(c.nodes[1].metric("process_resident_memory_bytes")/(1<<20), "MiB/node")
		})
	}
}
