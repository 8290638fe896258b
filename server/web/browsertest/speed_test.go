//go:build browser

package browsertest

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/client"
	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/sample"
	"github.com/klms-voice/klms/server"
	"github.com/klms-voice/klms/server/web"
)

// BenchmarkConversation has Chromium encode one stream and decode three, for -benchtime.
func BenchmarkConversation(b *testing.B) {
	serve(b, server.Config{Talkers: 4})
	// The echo canceller would take the same speech, both ways, for an echo.
	p := sitDown(b, chromiumAllowing)
	p.beforeEachPage(`
		globalThis.AudioContext = class extends AudioContext { constructor(...args) { super(...args); globalThis.audio = this; } };
		const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
		navigator.mediaDevices.getUserMedia = () => open({ audio: { channelCount: 1, echoCancellation: false } });`)
	p.open(lobby).join("Ada").speak()
	said := speech(b)
	for i := range 3 {
		talker, err := client.Dial(b.Context(), lobby, client.Options{NoDTX: true, NoDecode: true})
		require.NoError(b, err)
		b.Cleanup(talker.Close)
		go func() { _ = talker.Play(b.Context(), sample.NewLoop(said, i*len(said)/3)) }()
	}
	witness := addListener(b, lobby, "Bo")
	for _, other := range witness.Participants() {
		if other.Name == "Guest" {
			require.NoError(b, witness.Mute(b.Context(), other.ID, true))
		}
	}
	time.Sleep(5 * time.Second) // for the optimizing compiler

	counters := func() map[string]float64 {
		return map[string]float64{
			"worker-%core": threadSeconds("DedicatedWorker"), "worklet-%core": threadSeconds("Realtime AudioW"),
			"underruns":        p.evaluate("html", "audio.playbackStats.underrunEvents").Value.(float64),
			"concealed-frames": p.number("#figure-concealed"),
			"%frames-encoded":  (time.Duration(witness.Stats().Received.Frames) * codec.FrameDuration).Seconds(),
		}
	}
	before := counters()
	for b.Loop() {
		time.Sleep(time.Second)
	}
	for unit, after := range counters() {
		change := after - before[unit]
		if strings.Contains(unit, "%") {
			require.Positive(b, change, unit)
			change *= 100 / b.Elapsed().Seconds()
		}
		b.ReportMetric(change, unit)
	}
	b.ReportMetric(p.number("#figure-rate"), "kbit/s")
	b.ReportMetric(0, "ns/op")
}

// threadSeconds is the CPU time of all threads with a name.
func threadSeconds(name string) (seconds float64) {
	threads, _ := filepath.Glob("/proc/[0-9]*/task/*") // the pattern is valid
	for _, thread := range threads {
		if comm, _ := os.ReadFile(thread + "/comm"); strings.HasPrefix(string(comm), name) {
			var nanoseconds float64
			times, _ := os.ReadFile(thread + "/schedstat")
			_, _ = fmt.Sscan(string(times), &nanoseconds) // a thread that has ended counts for nothing
			seconds += nanoseconds / 1e9
		}
	}
	return seconds
}

// BenchmarkFirstVisit times the page with an empty cache. Far away, each HTTP request waits 100 ms.
func BenchmarkFirstVisit(b *testing.B) {
	for name, delay := range map[string]time.Duration{"near": 0, "far": 100 * time.Millisecond} {
		b.Run(name, func(b *testing.B) {
			room, err := server.New(server.Config{Secret: secret, Page: web.Handler()})
			require.NoError(b, err)
			b.Cleanup(func() { _ = room.Close() })
			front(b, ":8080", room).Start()
			front(b, ":8443", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				time.Sleep(delay)
				room.ServeHTTP(w, r)
			})).StartTLS()
			addHum(b, invitation(b, localBase, "", "talk"))
			p := sitDown(b, chromiumAllowing)
			p.beforeEachPage(`
				addEventListener('submit', () => performance.mark('join'));
				globalThis.heard = new Promise((resolve) => new MutationObserver(() => {
					if (document.querySelector('[data-source=received]')) resolve(performance.measure('audio', 'join').duration);
				}).observe(document, { subtree: true, attributeFilter: ['data-source'] }));`)

			sums, visits := map[string]float64{}, 0
			for b.Loop() {
				visits++ // another host name has another cache
				p.open(invitation(b, fmt.Sprintf("https://visit%d.localhost:8443", visits), "", "talk", "listen"))
				time.Sleep(time.Second) // to think of a name
				p.join("Ada")
				for unit, expression := range map[string]string{
					"ms-to-lobby":      "performance.getEntriesByType('navigation')[0].domContentLoadedEventEnd",
					"ms-join-to-audio": "heard",
					"kB":               "performance.getEntries().reduce((sum, e) => sum + (e.transferSize ?? 0), 0) / 1000",
				} {
					sums[unit] += p.evaluate("html", expression).Value.(float64)
				}
			}
			for unit, sum := range sums {
				b.ReportMetric(sum/float64(visits), unit)
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}
