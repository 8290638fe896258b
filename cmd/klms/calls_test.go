package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klms-voice/klms/internal/audiofile"
	"github.com/klms-voice/klms/internal/testsignal"
)

// start runs a command until stop, which wants it to succeed. It returns once the
// command has printed a line with marker, to either stream.
func start(t *testing.T, line, marker string) (printed string, stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	output, writer := io.Pipe()
	status := make(chan int, 1)
	go func() {
		status <- run(ctx, strings.Fields(line), writer, writer)
		_ = writer.Close()
	}()
	for lines := bufio.NewScanner(output); !strings.Contains(printed, marker); printed = lines.Text() {
		if !lines.Scan() {
			t.Fatalf("klms %s ended with %q", line, printed)
		}
	}
	go func() { _, _ = io.Copy(io.Discard, output) }()
	return strings.TrimSpace(printed), func() {
		t.Helper()
		if cancel(); <-status != 0 {
			t.Errorf("klms %s did not stop cleanly", line)
		}
	}
}

// recordCall plays a file from one `klms call` to another, through `klms serve`.
func recordCall(t *testing.T, path, flags string) []int16 {
	t.Helper()
	link, stopServer := start(t, "serve --listen 127.0.0.1:0", "/r/")
	defer stopServer()
	_, stopRecording := start(t, "call --record heard.wav "+link, "Joined")
	succeed(t, "call "+link+" --play "+path+" "+flags)
	stopRecording()
	return readAudio(t, "heard.wav")
}

func readAudio(t *testing.T, path string) []int16 {
	t.Helper()
	pcm, err := audiofile.ReadAll(path)
	if err != nil {
		t.Fatal(err)
	}
	return pcm
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestCallToCall(t *testing.T) {
	pcm := inEncodedFolder(t)
	if heard := recordCall(t, "in.wav", "--backward"); len(heard) < len(pcm)/2 || slices.Max(heard) < slices.Max(pcm)/4 {
		t.Errorf("%d samples were recorded of %d, with a peak of %d", len(heard), len(pcm), slices.Max(heard))
	}
}

func TestRecordingOfAnEmptyRoomKeepsItsLength(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "klms.yaml", "\ufefflisten: 192.0.2.1:1 # overridden\r\nadvertise: [127.0.0.1]\r\ntalkers: 2\r\n")
	link, stop := start(t, "serve --config klms.yaml --listen 127.0.0.1:0", "/r/")
	defer stop()
	succeed(t, "call --record quiet.wav --duration 255ms "+link)
	if pcm := readAudio(t, "quiet.wav"); len(pcm) != 255*16 || slices.Max(pcm) != 0 {
		t.Errorf("%d samples, with a peak of %d", len(pcm), slices.Max(pcm))
	}
}

func TestSimulate(t *testing.T) {
	t.Chdir(t.TempDir())
	pcm := testsignal.Speech(1, 12*time.Second) // protection takes some seconds to settle
	if err := audiofile.WriteAll("in.wav", pcm); err != nil {
		t.Fatal(err)
	}
	writeFile(t, "pattern", "0000000001\n")
	var results [2]map[string]float64
	for i, flags := range []string{"", "--no-protection"} {
		if err := json.Unmarshal(succeed(t, "simulate --json --kbps 32 --loss-pattern pattern in.wav out.wav "+flags), &results[i]); err != nil {
			t.Fatal(err)
		}
		r := results[i]
		if r["payload_kbps"] > 32 || r["payload_kbps"] < 26 || math.Abs(r["wire_kbps"]-r["payload_kbps"]-22.4) > 0.3 ||
			math.Abs(r["lost_percent"]-10) > 0.5 || r["mean_delay_ms"] > 120 || len(readAudio(t, "out.wav")) != len(pcm) {
			t.Errorf("%s: %v", flags, r)
		}
	}
	if results[0]["recovered_percent"] < 6 || results[1]["recovered_percent"] > 0 {
		t.Errorf("with and without protection: %v", results)
	}
	seeded := func(seed string) []int16 {
		succeed(t, "simulate --loss 10 --burst 2 --jitter 30ms --rtt 200ms --dtx --link-kbps 50 in.wav out.wav --seed "+seed)
		return readAudio(t, "out.wav")
	}
	if first := seeded("1"); !slices.Equal(first, seeded("1")) || slices.Equal(first, seeded("2")) {
		t.Error("the seed does not decide the outcome")
	}
}

func TestCallsThatCannotStartSayWhy(t *testing.T) {
	inEncodedFolder(t)
	link, stop := start(t, "serve --listen 127.0.0.1:0", "/r/")
	defer stop()
	writeFile(t, "typo.yaml", "talkers: 2\nlisten_on: x\n")
	writeFile(t, "bad.yaml", "media-port: 70000\n")
	for line, want := range map[string]string{
		"simulate --loss 101 in.wav out":                "0 to 100",
		"simulate --rtt -1s in.wav out":                 "--rtt",
		"simulate --loss-pattern typo.yaml in.wav out":  "typo.yaml: byte 0",
		"simulate missing.wav out":                      "missing.wav",
		"call " + link:                                  "--play or --record",
		"call --play missing.wav " + link:               "missing.wav",
		"call --play in.wav --record in.wav " + link:    "would replace the input",
		"call --record out " + link + "!":               "letters",
		"serve --config typo.yaml":                      `typo.yaml:2: unknown key "listen_on"`,
		"serve --config bad.yaml":                       "bad.yaml:1: media-port",
		"serve --advertise somewhere":                   "--advertise",
		"serve --listen " + strings.Split(link, "/")[2]: "--listen",
	} {
		var stdout, stderr bytes.Buffer
		status := run(t.Context(), strings.Fields(line), &stdout, &stderr)
		if _, err := os.Stat("out"); err == nil || status == 0 || !strings.Contains(stderr.String(), want) {
			t.Errorf("klms %s: status %d, error %q; want %q and no file", line, status, &stderr, want)
		}
	}
}
