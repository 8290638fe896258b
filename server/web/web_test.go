package web_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/klms-voice/klms/server/web"
)

func get(t *testing.T, url string) (*http.Response, string) {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("GET %s: %s, %v", url, response.Status, err)
	}
	return response, string(body)
}

func TestEverythingThatThePageLoadsIsServedUnderAPrefix(t *testing.T) {
	site := httptest.NewServer(http.StripPrefix("/voice", web.Handler()))
	defer site.Close()

	reference := regexp.MustCompile(`(?:href="|src="|from '|new URL\(')([^#"']+)`)
	types := map[string]string{}
	var load func(url string)
	load = func(url string) {
		response, body := get(t, url) //nolint:bodyclose // get closes it
		base := response.Request.URL
		name := base.Path[strings.LastIndex(base.Path, "/")+1:]
		if _, seen := types[name]; seen {
			return
		}
		types[name] = response.Header.Get("Content-Type")
		if policy := response.Header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") {
			t.Errorf("%s has the policy %q", url, policy)
		}
		if name == "klms.wasm" && !strings.HasPrefix(body, "\x00asm") {
			t.Error("klms.wasm does not arrive as WebAssembly")
		}
		if !strings.HasPrefix(types[name], "text/") {
			return
		}
		for _, match := range reference.FindAllStringSubmatch(body, -1) {
			next, err := base.Parse(match[1])
			if err != nil || next.Host != base.Host {
				t.Fatalf("%s refers to %q", url, match[1])
			}
			load(next.String())
		}
	}
	load(site.URL + "/voice/")

	for name, want := range map[string]string{
		"klms.wasm": "application/wasm", "wasi.js": "text/javascript", "call.css": "text/css", "sample.flac": "audio/flac",
	} {
		if !strings.HasPrefix(types[name], want) {
			t.Errorf("%s was served as %q, want %s", name, types[name], want)
		}
	}
}

func serve(path string, header http.Header) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodGet, path, nil)
	request.Header = header
	response := httptest.NewRecorder()
	web.Handler().ServeHTTP(response, request)
	return response
}

func TestEachVisitorOfTheRootGetsAnotherRoom(t *testing.T) {
	first, second := serve("/", nil).Header().Get("Location"), serve("/", nil).Header().Get("Location")
	if !strings.HasPrefix(first, "r/") || first == second {
		t.Errorf("redirected to %q and then %q", first, second)
	}
}

func TestTheCodecIsDownloadedOnlyWhenItChanged(t *testing.T) {
	const path = "/assets/klms/klms.wasm"
	for etag, want := range map[string]int{serve(path, nil).Header().Get("ETag"): http.StatusNotModified, `"older"`: http.StatusOK} {
		if got := serve(path, http.Header{"If-None-Match": {etag}}).Code; got != want {
			t.Errorf("with the tag %s: status %d, want %d", etag, got, want)
		}
	}
}

func TestABadRoomNameIsExplained(t *testing.T) {
	if response := serve("/r/two%20words", nil); response.Code != http.StatusNotFound || !strings.Contains(response.Body.String(), "room's name") {
		t.Errorf("got %d %q", response.Code, response.Body)
	}
}
