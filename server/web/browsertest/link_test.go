//go:build browser

package browsertest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/klms-voice/klms/server"
)

// mostCappedKbps is the payload that can fit a 40 kbit/s link.
const mostCappedKbps = 34

// TestChromiumAdaptsToACappedLink has the kernel slow down the server's UDP, so
// neither the page nor the server is told.
func TestChromiumAdaptsToACappedLink(t *testing.T) {
	const mediaPort = 50001
	serve(t, server.Config{MediaPort: mediaPort})
	p := visit(t, chromiumAllowing, lobby).join("Ada")
	addTalker(t, lobby, "Bo")
	p.await("#layers", allLayers)
	before := p.awaitAbove("#figure-rate", mostCappedKbps+8, 2*time.Second)

	// 40 kbit/s of IP bytes, behind a queue of about 200 ms.
	run(t, "sh", "-ec", fmt.Sprintf(`
		tc qdisc add dev lo root handle 1: stab overhead -14 htb
		tc class add dev lo parent 1: classid 1:1 htb rate 40kbit burst 1 cburst 1 quantum 1500
		tc qdisc add dev lo parent 1:1 bfifo limit 1000
		tc filter add dev lo parent 1: protocol ip u32 match ip protocol 17 0xff match ip sport %d 0xffff flowid 1:1`, mediaPort))
	capped := p.awaitAdapted()
	p.hearsSpeech()

	run(t, "tc", "qdisc", "delete", "dev", "lo", "root")
	p.await("#layers", allLayers)
	t.Logf("received: %.1f kbit/s of payload on a clean link, %.1f behind 40 kbit/s", before, capped)
}

// awaitAdapted waits for three seconds of speech that fit a 40 kbit/s link with
// next to nothing concealed, and returns the payload rate.
func (p *person) awaitAdapted() (rate float64) {
	p.t.Helper()
	time.Sleep(2 * time.Second)
	retry(p.t, func() error {
		start := p.number("#figure-concealed")
		rate = p.mean("#figure-rate", 3*time.Second)
		concealed := p.number("#figure-concealed") - start
		p.t.Logf("capped: %.1f kbit/s, %.0f frames concealed in 3 s", rate, concealed)
		if rate < 10 || rate > mostCappedKbps || concealed > 2 {
			return fmt.Errorf("still %.1f kbit/s with %.0f frames concealed", rate, concealed)
		}
		return nil
	})
	return rate
}

func TestImpairingYourOwnLink(t *testing.T) {
	serve(t, server.Config{})
	p := visit(t, chromiumAllowing, lobby).join("Ada")
	addTalker(t, lobby, "Bo")
	p.await("#layers", allLayers)

	p.press("#cap", keyHome+strings.Repeat(keyRight, 4))
	p.await("#cap-value", "40 kbit/s")
	p.awaitAdapted()

	p.press("#cap", keyEnd)
	recovered := p.number("#figure-recovered")
	p.press("#loss", strings.Repeat(keyRight, 20))
	p.await("#loss-value", "20 %")
	p.awaitAbove("#figure-loss", 8, 5*time.Second)
	p.awaitAbove("#figure-recovered", recovered+5, 0)
	p.awaitAbove("#figure-concealed", 0, 0)
	p.awaitAbove("#figure-delay", 0, 0)
}
