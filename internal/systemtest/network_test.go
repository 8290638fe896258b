//go:build system && linux

package systemtest

import (
	"math"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/internal/audiofile"
)

// A site is five machines. The host publishes its container's ports as Docker does, and
// nobody else has a route to the container or, from the host, to the one outside.
//
//	container 172.17.0.2 - host 192.168.1.2 - lan 192.168.1.3
//	                            203.0.113.7 - router 203.0.113.99 (NAT) - outside 10.0.0.2
type site string

const siteScript = `
	for machine in host container lan router outside; do
		ip netns add $1-$machine
		ip -n $1-$machine link set lo up
	done
	site=$1
	cable() {
		ip link add to-$3 netns $site-$1 type veth peer name to-$1 netns $site-$3
		ip -n $site-$1 address add $2/24 dev to-$3 && ip -n $site-$1 link set to-$3 up
		ip -n $site-$3 address add $4/24 dev to-$1 && ip -n $site-$3 link set to-$1 up
	}
	cable host 172.17.0.1 container 172.17.0.2
	cable host 192.168.1.2 lan 192.168.1.3
	cable host 203.0.113.7 router 203.0.113.99
	cable router 10.0.0.1 outside 10.0.0.2
	ip -n $site-container route add default via 172.17.0.1
	ip -n $site-outside route add default via 10.0.0.1
	for machine in host router; do
		ip netns exec $site-$machine sh -c 'cd /proc/sys/net/ipv4 && echo 1 >ip_forward && echo 1 >conf/all/route_localnet'
	done
	ip netns exec $site-host nft -f - <<-END
		table ip docker {
			chain published {
				fib daddr type local tcp dport { 8080, 8081 } dnat to 172.17.0.2
				fib daddr type local udp dport 8081 dnat to 172.17.0.2
			}
			chain prerouting { type nat hook prerouting priority -100; jump published; }
			chain output { type nat hook output priority -100; jump published; }
			chain postrouting { type nat hook postrouting priority 100; ip saddr 127.0.0.0/8 oifname to-container masquerade; }
		}
	END
	ip netns exec $site-router nft 'table ip home { chain postrouting { type nat hook postrouting priority 100; masquerade random; }; }'`

func newSite(t *testing.T) site {
	t.Parallel()
	sh(t, siteScript, t.Name())
	return site(t.Name())
}

func (s site) on(machine string, command ...string) []string {
	return append([]string{"ip", "netns", "exec", string(s) + "-" + machine}, command...)
}

func (s site) serve(t *testing.T, flags ...string) *node {
	command := s.on("container", klms, "serve", "--listen", ":8080", "--media-port", "8081", "--secret", secret)
	return awaitNode(t, start(t, append(command, flags...)...))
}

// block drops a protocol to the media port.
func (s site) block(t *testing.T, protocol string) {
	start(t, s.on("container", "nft", "table inet "+protocol+"_block { chain input { type filter hook input priority 0; "+protocol+" dport 8081 drop; }; }")...).succeeds(t)
}

// call plays speech on one machine with klms call, and requires all of it in a recording on another.
func (s site) call(t *testing.T, talker, talkerLink, listener, listenerLink string) {
	t.Helper()
	said, heard := filepath.Join(t.TempDir(), "said.wav"), filepath.Join(t.TempDir(), "heard.wav")
	pcm := voice()[:len(voice())/2]
	require.NoError(t, audiofile.WriteAll(said, pcm))

	recorder := start(t, s.on(listener, klms, "call", listenerLink, "--record", heard)...)
	within(t, patience, "the listener joins", func() bool {
		return recorder.hasExited() || strings.Contains(recorder.stdout.String()+recorder.stderr.String(), "Joined")
	})
	start(t, s.on(talker, klms, "call", talkerLink, "--play", said)...).succeeds(t)
	recorder.signal(syscall.SIGINT)
	recorder.succeeds(t)
	recording, err := audiofile.ReadAll(heard)
	require.NoError(t, err)
	share := energy(recording) / energy(pcm)
	t.Logf("%s to %s: the recording has %.2f of the speech's energy", talker, listener, share)
	assert.InDelta(t, 0, 10*math.Log10(share), 2)
}

func energy(pcm []int16) (sum float64) {
	for _, sample := range pcm {
		sum += float64(sample) * float64(sample)
	}
	return sum
}

func TestBridgedContainerOnALANWithoutInternet(t *testing.T) {
	s := newSite(t)
	s.serve(t)
	s.block(t, "tcp")
	link := linkAt("192.168.1.2:8080", "r")
	s.call(t, "lan", link, "lan", link)
}

// The outsider comes through two NATs.
func TestOneClientOnTheLANAndOneOutside(t *testing.T) {
	s := newSite(t)
	s.serve(t, "--advertise", "203.0.113.7", "--advertise", "192.168.1.2")
	s.block(t, "tcp")
	s.call(t, "lan", linkAt("192.168.1.2:8080", "r"), "outside", linkAt("203.0.113.7:8080", "r"))
}

func TestUDPBlocked(t *testing.T) {
	s := newSite(t)
	s.serve(t, "--advertise", "203.0.113.7")
	s.block(t, "udp")
	link := linkAt("203.0.113.7:8080", "r")
	s.call(t, "outside", link, "outside", link)
}

func TestUnreachableMediaIsExplained(t *testing.T) {
	s := newSite(t)
	n := s.serve(t, "--advertise", "192.168.1.77")
	caller := start(t, s.on("lan", klms, "call", linkAt("192.168.1.2:8080", "r"), "--record", filepath.Join(t.TempDir(), "none.wav"))...)
	<-caller.exited
	for _, text := range []string{caller.stderr.String(), n.stderr.String()} {
		assert.Contains(t, text, "192.168.1.77:8081")
		assert.Contains(t, text, "--advertise")
	}
}

// A proxy that adds no header gets the page through, but no audio.
func TestOpenServerTakesNoMediaFromOutside(t *testing.T) {
	s := newSite(t)
	start(t, s.on("host", "nft", "flush", "ruleset")...).succeeds(t)
	n := awaitNode(t, start(t, s.on("host", klms, "serve", "--metrics-listen", "127.0.0.1:9090")...))
	for machine, hop := range map[string][2]string{"host": {"192.168.1.2:80", "127.0.0.1:8080"}, "lan": {"127.0.0.1:8080", "192.168.1.2:80"}} {
		proxy := start(t, s.on(machine, "env", roleName+"=proxy", self, hop[0], hop[1])...)
		within(t, patience, "the proxy starts", func() bool { return proxy.stdout.String() != "" })
	}
	caller := start(t, s.on("lan", klms, "call", n.printedLink(), "--record", filepath.Join(t.TempDir(), "none.wav"))...)
	<-caller.exited
	assert.Contains(t, n.stderr.String(), "media did not connect")
	assert.NotContains(t, n.stderr.String(), `"connected"`)
	s.call(t, "host", n.printedLink(), "host", n.printedLink())
}
