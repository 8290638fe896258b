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
	"strings"
	"sync"
	"time"
)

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
	mux.Handle("GET /r/{room}", serveFile("index.html"))
	// Walking an embedded folder cannot fail.
	_ = fs.WalkDir(files, "assets", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			mux.Handle("GET /"+strings.TrimSuffix(name, ".gz"), serveFile(name))
		}
		return nil
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentSecurityPolicy)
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

// serveFile serves one embedded file. Browsers must revalidate it, because a
// cached codec would not understand an upgraded server's other clients.
func serveFile(name string) http.HandlerFunc {
	load := sync.OnceValues(func() (content []byte, etag string) {
		content, _ = files.ReadFile(name) // the name came from the embedded folder
		return content, fmt.Sprintf(`"%.8x"`, sha256.Sum256(content))
	})
	plainName, gzipped := strings.CutSuffix(name, ".gz")
	return func(w http.ResponseWriter, r *http.Request) {
		content, etag := load()
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("ETag", etag)
		if gzipped {
			w.Header().Set("Content-Encoding", "gzip")
		}
		http.ServeContent(w, r, plainName, time.Time{}, bytes.NewReader(content))
	}
}
