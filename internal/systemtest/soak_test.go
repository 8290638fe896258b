//go:build system && linux

package systemtest

import (
	"context"
	"flag"
	"math/rand/v2"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/klms-voice/klms/client"
)

var soakTime = flag.Duration("soak", 15*time.Second, "how long clients come and go in TestSoak")

const (
	crowds    = 20
	crowdSize = 10
	// noticeTime is how long ICE waits for a client that has vanished, with a margin.
	noticeTime = 40 * time.Second
	// The busiest moment leaves maps at their size, and the runtime its records of goroutines.
	ownAllowanceKiB, heapAllowanceKiB = 400, 4 << 10
)

// TestSoak keeps 200 clients coming and going, under loss that spares no handshake.
func TestSoak(t *testing.T) {
	nats := startNATS(t)
	n := serveUnder(t, []string{"env", "GODEBUG=memprofilerate=4096"}, "--nats", nats.url)
	sh(t, `nft -f - <<-END
		table inet soak {
			chain input {
				type filter hook input priority 0
				udp sport $1 numgen random mod 10 0 drop
				udp dport $1 numgen random mod 10 0 drop
			}
		}
	END`, n.mediaPort)
	within(t, patience, "the node reaches NATS", func() bool { return n.metric("klms_cluster_nodes") == 1 })
	before := n.footprint("before")

	churning, stop := context.WithTimeout(t.Context(), *soakTime)
	defer stop()
	var places sync.WaitGroup
	for place := range crowds {
		places.Go(func() { churn(churning, t, n, place) })
	}
	peak, slowest := 0.0, time.Duration(0)
	for sleep(churning, time.Second) {
		asked := time.Now()
		peak = max(peak, n.metric("klms_participants"))
		slowest = max(slowest, time.Since(asked))
	}
	places.Wait()
	t.Parallel() // the rest is waiting

	within(t, noticeTime, "everyone has gone", func() bool { return n.metric("klms_participants") == 0 })
	var after footprint
	for range 5 {
		if after = n.footprint("after"); after.goroutines <= before.goroutines && after.files <= before.files {
			break
		}
		time.Sleep(time.Second)
	}
	loss := n.metric("klms_link_packets_lost_total") / n.metric("klms_link_packets_total")
	t.Logf("%v: %.0f joins, %.0f at once, %.0f vanished, %.1f %% loss, slowest scrape %v; before %+v, after %+v", *soakTime,
		n.metric("klms_joins_total"), peak, n.metric(`klms_leaves_total{cause="media-failed"}`), 100*loss, slowest.Round(time.Millisecond), before, after)
	assert.GreaterOrEqual(t, peak, float64(crowds*crowdSize))
	assert.Greater(t, loss, 0.05)
	assert.LessOrEqual(t, after.goroutines, before.goroutines)
	assert.LessOrEqual(t, after.files, before.files)
	assert.Less(t, after.ownKiB, before.ownKiB+ownAllowanceKiB)
	assert.Less(t, after.heapKiB, before.heapKiB+heapAllowanceKiB)
	assert.Zero(t, n.metric("klms_rooms")+n.metric("klms_handshakes"))
}

// churn fills a place with one crowd after another. Each leaves, is killed, or freezes without a word.
func churn(ctx context.Context, t *testing.T, n *node, place int) {
	random := rand.New(rand.NewPCG(1, uint64(place)))
	longest := min(*soakTime, time.Minute)
	sleep(ctx, time.Duration(place)*200*time.Millisecond)
	for turn := place; ctx.Err() == nil; turn++ {
		crowd := startRole(t, "crowd", n.link("room"+strconv.Itoa(random.IntN(crowds))))
		stay := longest/2 + time.Duration(random.Int64N(int64(longest/2)))
		if turn%4 == 0 { // in the middle of its handshakes
			stay = time.Duration(random.Int64N(int64(400 * time.Millisecond)))
		}
		sleep(ctx, stay)
		crowd.signal([]syscall.Signal{syscall.SIGTERM, syscall.SIGKILL, syscall.SIGSTOP}[turn%3])
		time.AfterFunc(2*noticeTime, crowd.kill)
	}
}

// beCrowd joins a room with several clients, one of which talks now and then.
func beCrowd(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	var clients sync.WaitGroup
	for i := range crowdSize {
		clients.Go(func() {
			c, err := client.Dial(ctx, args[0], client.Options{NoDecode: true})
			if err != nil {
				return // the test counts who got in
			}
			defer c.Close()
			for i == 0 && sleep(ctx, time.Second) {
				turn, end := context.WithTimeout(ctx, 2*time.Second)
				_ = c.Play(turn, new(speech)) // it ends with its turn
				end()
				sleep(ctx, rand.N(20*time.Second))
			}
			<-ctx.Done()
		})
	}
	clients.Wait()
	return nil
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
