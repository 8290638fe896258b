//go:build system && linux

package systemtest

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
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
	command := []string{klms, "serve", "--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0", "--secret", secret}
	return awaitNode(tb, start(tb, append(command, flags...)...))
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

// A footprint is what a server holds.
type footprint struct{ goroutines, files, heapKiB int }

// footprint also saves its profiles under a name, for go test -artifacts.
func (n *node) footprint(name string) footprint {
	profile := func(kind, query string) string {
		_, text := get(n.tb, "http://"+n.metricAddress+"/debug/pprof/"+kind+query)
		require.NoError(n.tb, os.WriteFile(filepath.Join(n.tb.ArtifactDir(), name+"."+kind), []byte(text), 0o600))
		return text
	}
	time.Sleep(200 * time.Millisecond) // for the test's own last request to be closed
	stacks := profile("goroutine", "?debug=2")
	// The request for the profile may or may not have started its own reader yet.
	goroutines := strings.Count(stacks, "\n\ngoroutine ") + 1 - strings.Count(stacks, "created by net/http.(*connReader).startBackgroundRead")
	files := int(n.metric("process_open_fds"))
	profile("heap", "?gc=1") // pools empty over two collections
	heap, err := strconv.Atoi(regexp.MustCompile(`# HeapAlloc = (\d+)`).FindStringSubmatch(profile("heap", "?gc=1&debug=1"))[1])
	require.NoError(n.tb, err)
	return footprint{goroutines, files, heap >> 10}
}
