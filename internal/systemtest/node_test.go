//go:build system && linux

package systemtest

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/server/token"
)

const secret = "a secret for system tests, of 32 bytes or more"

var web = &http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}

// A node is a running klms serve.
type node struct {
	*process
	tb                     testing.TB
	address, metricAddress string
	mediaPort              string
}

// serve starts a server on loopback that checks tokens.
func serve(tb testing.TB, flags ...string) *node {
	tb.Helper()
	return serveUnder(tb, nil, flags...)
}

func serveUnder(tb testing.TB, wrapper []string, flags ...string) *node {
	tb.Helper()
	command := []string{klms, "serve", "--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0", "--secret", secret}
	return awaitNode(tb, start(tb, slices.Concat(wrapper, command, flags)...))
}

// awaitNode reads a server's addresses from its log.
func awaitNode(tb testing.TB, p *process) *node {
	tb.Helper()
	n := &node{process: p, tb: tb}
	within(tb, patience, "the server starts", func() bool {
		require.False(tb, p.hasExited(), "the server exited")
		for line := range strings.Lines(p.stderr.String()) {
			var entry struct {
				Msg, Listen string
				MediaPort   int `json:"media-port"`
			}
			if json.Unmarshal([]byte(line), &entry) == nil && entry.Msg == "serving" {
				n.address, n.mediaPort = entry.Listen, strconv.Itoa(entry.MediaPort)
			} else if entry.Msg == "serving metrics" {
				n.metricAddress = entry.Listen
			}
		}
		return n.address != "" && n.printedLink() != ""
	})
	return n
}

func (n *node) printedLink() string {
	for word := range strings.FieldsSeq(n.stdout.String()) {
		if strings.Contains(word, "/r/") {
			return word
		}
	}
	return ""
}

func (n *node) link(room string) string { return linkAt(n.address, room) }

func linkAt(address, room string) string {
	grant := token.Grant{Room: room, Rights: []string{token.Talk, token.Listen}, Expires: time.Now().Add(time.Hour)}
	signed, _ := token.Sign([]byte(secret), grant) // the secret is long enough
	return token.Link("http://"+address, room, signed)
}

func get(tb testing.TB, url string) (status int, body string) {
	tb.Helper()
	response, err := web.Get(url)
	require.NoError(tb, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(tb, err)
	return response.StatusCode, string(text)
}

// metric sums the series that start with a name, which may go on into its labels.
func (n *node) metric(name string) (sum float64) {
	n.tb.Helper()
	_, text := get(n.tb, "http://"+n.metricAddress+"/metrics")
	found := false
	for line := range strings.Lines(text) {
		if series, number, _ := strings.Cut(strings.TrimSpace(line), " "); series == name || strings.HasPrefix(series, name+"{") {
			value, err := strconv.ParseFloat(number, 64)
			require.NoError(n.tb, err)
			sum, found = sum+value, true
		}
	}
	require.True(n.tb, found, "there is no metric %s", name)
	return sum
}
