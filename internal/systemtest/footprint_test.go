//go:build system && linux

package systemtest

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/require"
)

// A footprint is what a server holds.
type footprint struct {
	goroutines, files, heapKiB int
	// ownKiB is the heap without the runtime's records of goroutines, which it reuses and never
	// frees. It comes from the profile, and so is as exact as the server's memprofilerate.
	ownKiB int
}

// footprint also saves its profiles under a name, for go test -artifacts.
func (n *node) footprint(name string) footprint {
	fetch := func(kind, query string) string {
		_, text := get(n.tb, "http://"+n.metricAddress+"/debug/pprof/"+kind+query)
		require.NoError(n.tb, os.WriteFile(filepath.Join(n.tb.ArtifactDir(), name+"."+kind), []byte(text), 0o600))
		return text
	}
	time.Sleep(200 * time.Millisecond) // for the test's own last request to be closed
	stacks := fetch("goroutine", "?debug=2")
	// The request for the profile may or may not have started its own reader yet.
	goroutines := strings.Count(stacks, "\n\ngoroutine ") + 1 - strings.Count(stacks, "created by net/http.(*connReader).startBackgroundRead")
	files := int(n.metric("process_open_fds"))
	fetch("heap", "?gc=1") // pools empty over two collections
	heap, err := strconv.Atoi(regexp.MustCompile(`# HeapAlloc = (\d+)`).FindStringSubmatch(fetch("heap", "?gc=1&debug=1"))[1])
	require.NoError(n.tb, err)
	objects, err := profile.ParseData([]byte(fetch("heap", "?gc=1")))
	require.NoError(n.tb, err)
	return footprint{goroutines, files, heap >> 10, ownBytes(objects) >> 10}
}

func ownBytes(heap *profile.Profile) (bytes int) {
	inUse := slices.IndexFunc(heap.SampleType, func(t *profile.ValueType) bool { return t.Type == "inuse_space" })
	makesRecord := func(l *profile.Location) bool {
		return slices.ContainsFunc(l.Line, func(line profile.Line) bool { return line.Function.Name == "runtime.newproc1" })
	}
	for _, sample := range heap.Sample {
		if !slices.ContainsFunc(sample.Location, makesRecord) {
			bytes += int(sample.Value[inUse])
		}
	}
	return bytes
}
