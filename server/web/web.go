// Package web holds the call page and the browser's side of a call: an ES
// module that runs the Go send and receive pipelines as WebAssembly.
package web

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/klms-voice/klms/internal/sample"
	"github.com/klms-voice/klms/internal/signal"
)

//go:generate go run ./internal/build

//go:embed index.html assets
var files embed.FS

// contentSecurityPolicy allows nothing inline and nothing from another origin.
const contentSecurityPolicy = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; " +
	"style-src 'self'; img-src 'self'; connect-src 'self'; worker-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// Handler serves the page at /r/ROOM and its files under /assets/, and sends
// visitors of / to a new room. All its links are relative, so it also works
// behind [http.StripPrefix].
func Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", redirectToNewRoom)
	mux.Handle("GET /r/{room}", checkRoom(serveEmbedded("index.html")))
	mux.Handle("GET /assets/sample.flac", serveFile("sample.flac", sample.FLAC))
	// Walking an embedded folder cannot fail.
	_ = fs.WalkDir(files, "assets", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			mux.Handle("GET /"+strings.TrimSuffix(name, ".gz"), serveEmbedded(name))
		}
		return nil
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentSecurityPolicy)
		// These two let the page's threads share memory.
		header.Set("Cross-Origin-Embedder-Policy", "require-corp")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("X-Content-Type-Options", "nosniff")
		mux.ServeHTTP(w, r)
	})
}

func redirectToNewRoom(w http.ResponseWriter, _ *http.Request) {
	const nameLength = 10 // 50 random bits
	// http.Redirect would make the location absolute and lose a stripped prefix.
	w.Header().Set("Location", "r/"+strings.ToLower(rand.Text()[:nameLength]))
	w.WriteHeader(http.StatusFound)
}

func checkRoom(page http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !signal.ValidRoom(r.PathValue("room")) {
			http.Error(w, "This link names no room. A room's name is 1 to 64 letters, digits, dashes, underscores or dots.", http.StatusNotFound)
			return
		}
		page.ServeHTTP(w, r)
	}
}

func serveEmbedded(name string) http.HandlerFunc {
	content, _ := files.ReadFile(name) // the name came from the embedded folder
	return serveFile(name, content)
}

// contentTypes overrides the machine's own table, which can be wrong on
// Windows. Browsers refuse a module or a style sheet of the wrong type.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
	".wasm": "application/wasm",
	".flac": "audio/flac",
}

// serveFile has browsers revalidate what they cached, because an old codec
// would not understand an upgraded server's other clients.
func serveFile(name string, content []byte) http.HandlerFunc {
	etag := fmt.Sprintf(`"%.8x"`, sha256.Sum256(content))
	plainName, gzipped := strings.CutSuffix(name, ".gz")
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*") // another site's page may import the module
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("Content-Type", contentTypes[path.Ext(plainName)])
		w.Header().Set("ETag", etag)
		if gzipped {
			w.Header().Set("Content-Encoding", "gzip")
		}
		http.ServeContent(w, r, plainName, time.Time{}, bytes.NewReader(content))
	}
}
