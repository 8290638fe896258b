//go:build system && linux

package systemtest

import (
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/client"
)

func TestCallOutlivesARestart(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	command := []string{"env", "XDG_CONFIG_HOME=" + home, klms, "serve", "--listen", ":7080"}
	first := awaitNode(t, start(t, command...))
	ada, bo := dial(t, first.printedLink(), "Ada").talk(), dial(t, first.printedLink(), "Bo").talk()
	within(t, patience, "they hear each other", allHear(ada, bo))

	killed := time.Now()
	first.kill()
	time.Sleep(time.Second)
	start(t, command...) // with another media port, and the secret that the first one made
	within(t, 5*time.Second-time.Since(killed), "the call is back", allHear(ada, bo))
	t.Logf("the server was down for 1 s, and the call for %v", max(ada.longestGap(bo, killed), bo.longestGap(ada, killed)))

	kept, err := os.Stat(filepath.Join(home, "klms", "secret"))
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, kept.Mode())
	assert.NotContains(t, first.stderr.String(), "eyJ", "a token is in the log")
}

func TestIdleServerExitsAtOnce(t *testing.T) {
	t.Parallel()
	n := serve(t, "--nats", "nats://127.0.0.1:1") // which never answers
	n.signal(syscall.SIGTERM)
	t.Logf("it exited after %v", within(t, time.Second, "it exits", n.hasExited))
	n.succeeds(t)
}

func TestCallsGoOnUntilTheDrainsDeadline(t *testing.T) {
	t.Parallel()
	const deadline = 3 * time.Second
	n := serve(t, "--drain-timeout", deadline.String())
	ada, bo := dial(t, n.link("r"), "Ada").talk(), dial(t, n.link("r"), "Bo").talk()
	began := time.Now()
	n.signal(syscall.SIGTERM)
	within(t, deadline, "it is not ready", func() bool {
		status, _ := get(t, "http://"+n.address+"/readyz")
		return status == http.StatusServiceUnavailable
	})
	_, err := client.Dial(t.Context(), n.link("r"), client.Options{})
	assert.ErrorContains(t, err, "shutting down")
	within(t, deadline, "the call goes on", allHear(ada, bo))
	n.succeeds(t)
	assert.InDelta(t, deadline.Seconds()+1, time.Since(began).Seconds(), 1)
}
