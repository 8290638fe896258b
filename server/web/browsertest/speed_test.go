//go:build browser

package browsertest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/client"
	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/sample"
	"github.com/klms-voice/klms/rtpcodec"
	"github.com/klms-voice/klms/server"
	"github.com/klms-voice/klms/server/web"
)

// noEchoCanceller is for a call with the same speech both ways, which would be taken for an echo.
const noEchoCanceller = `
	const open = navigator.mediaDevices?.getUserMedia.bind(navigator.mediaDevices);
	if (open) navigator.mediaDevices.getUserMedia = () => open({ audio: { channelCount: 1, echoCancellation: false } });`

// replay runs the shipped module in the page, as its worker and worklet do but without waiting.
const replay = `(async (packets) => {
	const [{ loadModule }, { Pipeline }] = await Promise.all(['layered', 'pipeline'].map((name) => import('/assets/klms/' + name + '.js')));
	const speech = await new OfflineAudioContext(1, 1, 48000).decodeAudioData(await (await fetch('/assets/sample.flac')).arrayBuffer());
	const pipeline = new Pipeline(await loadModule()), { go } = pipeline, said = speech.getChannelData(0);
	go.startSender(48000);
	go.startReceiver(48000);
	const payloads = packets.map((text) => Uint8Array.fromBase64(text)), start = performance.now();
	let now = 0;
	payloads.forEach((payload, i) => {
		pipeline.samples.set(said.subarray((960 * i) %% (said.length - 960)).subarray(0, 960));
		pipeline.read(go.encode(960));
		go.push(now, 1, i, 960 * i, pipeline.write(payload));
		for (; now < 0.02 * (i + 1); now += 128 / 48000) go.play(now, 128), go.feedback(now);
	});
	if (pipeline.readStatus(go.updateStatus(now))[6] > 0) throw new Error('frames were concealed, not decoded');
	return (performance.now() - start) / 1000 / now;
})(%s)`

// BenchmarkWebAssembly times the module alone in Chromium: it encodes one stream and decodes three, for a minute of speech.
func BenchmarkWebAssembly(b *testing.B) {
	const talkers, frames = 3, 3000
	packetizer, said, packets := rtpcodec.NewPacketizer(), speech(b), make([][]byte, frames)
	var voices [talkers]*sample.Loop
	var encoders [talkers]*codec.Encoder
	for i := range talkers {
		voices[i], encoders[i] = sample.NewLoop(said, i*len(said)/talkers), codec.NewEncoder(codec.EncoderOptions{})
	}
	pcm := make([]int16, codec.FrameSamples)
	for number := range packets {
		now := time.Duration(number) * codec.FrameDuration
		for i := range talkers {
			_, _ = voices[i].Read(pcm) // a Loop cannot fail
			frame, err := encoders[i].Encode(nil, pcm)
			require.NoError(b, err)
			packetizer.Add(now, uint16(i+1), int64(number), frame)
		}
		packets[number] = packetizer.Next(now, make([]byte, 0, rtpcodec.MaxPayloadBytes))
		require.Greater(b, len(packets[number]), 50*talkers, "each talker's frame is in the packet")
	}
	list, err := json.Marshal(packets)
	require.NoError(b, err)

	serve(b, server.Config{})
	p := visit(b, chromiumAllowing, lobby)
	var shares []float64
	for b.Loop() {
		shares = append(shares, 100*p.evaluate("html", fmt.Sprintf(replay, list)).Value.(float64))
	}
	b.ReportMetric(median(shares), "%core")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkConversation is the same work in a real call, a second at a time. The time of the two
// threads includes Chromium's own: streams, wake-ups and the audio graph.
func BenchmarkConversation(b *testing.B) {
	serve(b, server.Config{Talkers: 4})
	p := sitDown(b, chromiumAllowing)
	p.beforeEachPage(noEchoCanceller + `
		globalThis.AudioContext = class extends AudioContext { constructor(...args) { super(...args); globalThis.audio = this; } };`)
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

// BenchmarkMouthToEar times "Hear yourself", from the microphone to the speaker. The
// baseline is the browser's own Opus between two peer connections, with no server.
func BenchmarkMouthToEar(b *testing.B) {
	const direct = `(async () => {
		const [near, far] = (globalThis.peers = [new RTCPeerConnection(), new RTCPeerConnection()]);
		near.addTrack((await navigator.mediaDevices.getUserMedia({ audio: true })).getTracks()[0]);
		near.onicecandidate = ({ candidate }) => candidate && setTimeout(() => far.addIceCandidate(candidate), 200);
		far.ontrack = ({ track }) => (globalThis.speaker = Object.assign(new Audio(), { srcObject: new MediaStream([track]) })).play();
		await near.setLocalDescription();
		await far.setRemoteDescription(near.localDescription);
		await far.setLocalDescription();
		await near.setRemoteDescription(far.localDescription);
	})()`
	serve(b, server.Config{})
	for name, browser := range map[string]launcher{"Chromium": chromiumAllowing, "Firefox": firefoxAllowing} {
		b.Run(name, func(b *testing.B) {
			p := sitDown(b, browser)
			p.beforeEachPage(noEchoCanceller)
			p.speak()
			var layered, stock []time.Duration
			for b.Loop() {
				p.open(lobby).join("Ada").click("#echo")
				time.Sleep(3 * time.Second)
				layered = append(layered, p.hearsThemselves())
				p.open(lobby).click("h1")
				p.evaluate("html", direct)
				time.Sleep(3 * time.Second)
				stock = append(stock, p.hearsThemselves())
			}
			b.ReportMetric(float64(median(layered).Milliseconds()), "ms-klms")
			b.ReportMetric(float64(median(stock).Milliseconds()), "ms-baseline")
			b.ReportMetric(0, "ns/op")
		})
	}
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }
