//go:build browser

package browsertest

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"
)

type object = map[string]any

// A driver controls one browser by WebDriver BiDi, which both speak.
type driver struct {
	t       testing.TB
	browser *process
	socket  *websocket.Conn
	lastID  int
	errors  []string // from the console, and uncaught
}

// A launcher starts a browser with no flags or preferences that change how it makes calls.
type launcher func(t testing.TB, env []string) *driver

var chromiumAllowing = chromium("--use-fake-ui-for-media-stream")

func chromium(extraFlags ...string) launcher {
	return func(t testing.TB, env []string) *driver {
		t.Helper()
		binary, err := exec.LookPath("chromium")
		require.NoError(t, err)
		port := freePort(t)
		browser := start(t, env, "chromedriver", "--port="+port)
		request, err := json.Marshal(object{"capabilities": object{"alwaysMatch": object{
			"webSocketUrl": true, "acceptInsecureCerts": true,
			// The namespace makes us root, and Chromium's sandbox refuses root.
			"goog:chromeOptions": object{"binary": binary, "args": append([]string{"--headless", "--no-sandbox", "--disable-gpu", "--hide-scrollbars"}, extraFlags...)},
		}}})
		require.NoError(t, err)
		var session struct {
			Value struct {
				Message      string
				Capabilities struct{ WebSocketURL string }
			}
		}
		retry(t, func() error {
			response, err := http.Post("http://127.0.0.1:"+port+"/session", "application/json", bytes.NewReader(request))
			if err != nil {
				return err
			}
			defer response.Body.Close()
			return json.NewDecoder(response.Body).Decode(&session)
		})
		require.Empty(t, session.Value.Message)
		return dial(t, browser, session.Value.Capabilities.WebSocketURL)
	}
}

// firefoxAllowing answers the microphone's prompt by a preference.
func firefoxAllowing(t testing.TB, env []string) *driver {
	t.Helper()
	profile, port := t.TempDir(), freePort(t)
	require.NoError(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(`user_pref("permissions.default.microphone", 1);`), 0o600))
	browser := start(t, env, "firefox-esr", "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", port)
	d := dial(t, browser, "ws://127.0.0.1:"+port+"/session")
	d.send("session.new", object{"capabilities": object{}}, nil)
	return d
}

func dial(t testing.TB, browser *process, url string) *driver {
	t.Helper()
	d := &driver{t: t, browser: browser}
	retry(t, func() (err error) {
		d.socket, _, err = websocket.Dial(t.Context(), url, nil) //nolint:bodyclose // Dial closes it
		return err
	})
	d.socket.SetReadLimit(-1) // screenshots are large
	t.Cleanup(func() { _ = d.socket.CloseNow() })
	return d
}

// send runs a command and decodes its answer into result, unless that is nil.
func (d *driver) send(method string, params object, result any) {
	d.t.Helper()
	d.lastID++
	require.NoError(d.t, wsjson.Write(context.Background(), d.socket, object{"id": d.lastID, "method": method, "params": params}))
	for {
		var reply struct {
			ID      int
			Message string
			Result  json.RawMessage
			Params  struct{ Level, Text string }
		}
		require.NoError(d.t, wsjson.Read(context.Background(), d.socket, &reply))
		if reply.Params.Level == "error" {
			d.errors = append(d.errors, reply.Params.Text)
		}
		if reply.ID != d.lastID {
			continue
		}
		require.Empty(d.t, reply.Message, "%s %v", method, params)
		if result != nil {
			require.NoError(d.t, json.Unmarshal(reply.Result, result))
		}
		return
	}
}
