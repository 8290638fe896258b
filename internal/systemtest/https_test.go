//go:build system && linux

package systemtest

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// withHosts runs a command with its own table of names.
func withHosts(t *testing.T, hosts string, command ...string) []string {
	path := filepath.Join(t.TempDir(), "hosts")
	require.NoError(t, os.WriteFile(path, []byte(hosts), 0o600))
	return append([]string{"unshare", "--mount", "sh", "-c", `mount --bind "$0" /etc/hosts && exec "$@"`, path}, command...)
}

func awaitLog(t *testing.T, p *process, text string) {
	t.Helper()
	within(t, patience, "the log says "+text, func() bool { return strings.Contains(p.stdout.String()+p.stderr.String(), text) })
}

// Pebble is Let's Encrypt's authority for tests. It checks the name as the real one does.
func TestACME(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	sh(t, `cd $1
		openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=pebble -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem
		cat >pebble.json <<-END
			{"pebble": {"listenAddress": "127.0.0.1:14000", "managementListenAddress": "127.0.0.1:15000",
				"certificate": "$1/cert.pem", "privateKey": "$1/key.pem", "tlsPort": 443}}
		END`, folder)
	command := func(words ...string) []string {
		settings := []string{"env", "SSL_CERT_FILE=" + folder + "/cert.pem", "XDG_CONFIG_HOME=" + folder, "PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=0"}
		return withHosts(t, "127.0.0.1 voice.test", append(settings, words...)...)
	}
	awaitLog(t, start(t, command("pebble", "-config", folder+"/pebble.json")...), "directory available")
	n := awaitNode(t, start(t, command(klms, "serve", "--listen", ":443", "--public-url", "https://voice.test", "--acme", "--acme-directory", "https://127.0.0.1:14000/dir")...))
	sh(t, `cd $1 && root=$(curl -fsS --noproxy '*' --retry 5 --retry-connrefused --cacert cert.pem https://127.0.0.1:15000/roots/0) && echo "$root" >>cert.pem`, folder)

	start(t, command(klms, "call", n.printedLink(), "--record", folder+"/heard.wav", "--duration", "100ms")...).succeeds(t)
	assert.FileExists(t, folder+"/klms/acme/voice.test")
}

func TestClusterBehindCaddy(t *testing.T) {
	t.Parallel()
	nats, hosts := startNATS(t), ""
	var nodes []*node
	for i := range 3 {
		address := "127.0.1." + strconv.Itoa(i+1)
		hosts += address + " klms" + strconv.Itoa(i+1) + "\n"
		nodes = append(nodes, serve(t, "--listen", address+":8080", "--nats", nats.url, "--trusted-proxy", "127.0.0.1"))
	}
	caddy := start(t, withHosts(t, hosts+"127.0.0.1 localhost", "env", "DOMAIN=http://127.0.0.1:8000", "HOME="+t.TempDir(), "caddy", "run", "--config", repository+"/deploy/Caddyfile")...)
	awaitLog(t, caddy, "serving initial configuration")
	link := linkAt("127.0.0.1:8000", "r")
	within(t, patience, "all three hear each other", allHear(dial(t, link, "Ada").talk(), dial(t, link, "Bo").talk(), dial(t, link, "Cy").talk()))
	for _, n := range nodes {
		assert.EqualValues(t, 1, n.metric("klms_participants"))
	}
	for _, n := range nodes {
		n.kill()
	}
	sh(t, `curl -s --noproxy '*' -H 'Sec-WebSocket-Protocol: klms, token.eyJ' http://127.0.0.1:8000/r/browser/ws`)
	awaitLog(t, caddy, "/r/browser/ws")
	assert.NotContains(t, caddy.stderr.String(), "eyJ", "a token is in the proxy's log")
}
