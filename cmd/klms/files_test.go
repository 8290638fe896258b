package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/internal/audiofile"
	"github.com/klms-voice/klms/internal/klmsfile"
	"github.com/klms-voice/klms/internal/testsignal"
)

// inEncodedFolder moves to a new folder that holds in.wav and all.klms.
func inEncodedFolder(t *testing.T) []int16 {
	t.Helper()
	t.Chdir(t.TempDir())
	pcm := testsignal.Speech(1, 3011*time.Millisecond)
	clear(pcm[2*audiofile.SampleRate:][:audiofile.SampleRate/2]) // a pause, for DTX
	if err := audiofile.WriteAll("in.wav", pcm); err != nil {
		t.Fatal(err)
	}
	succeed(t, "encode in.wav all.klms")
	return pcm
}

func succeed(t *testing.T, line string) []byte {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if status := run(t.Context(), strings.Fields(line), &stdout, &stderr); status != 0 {
		t.Fatalf("klms %s: status %d: %s", line, status, &stderr)
	}
	return stdout.Bytes()
}

func infoOf(t *testing.T, path string) klmsfile.Info {
	t.Helper()
	var info klmsfile.Info
	if err := json.Unmarshal(succeed(t, "info --json "+path), &info); err != nil {
		t.Fatal(err)
	}
	return info
}

func TestEncodeTruncateDecode(t *testing.T) {
	pcm := inEncodedFolder(t)
	succeed(t, "truncate --kbps 24 all.klms cut.klms")
	info := infoOf(t, "cut.klms")
	file, _ := os.ReadFile("cut.klms")
	// A frame's length byte stands in for the payload's header.
	if kbps := float64(len(file)-64) * 8 / 3011; kbps > 24 || kbps < 23.7 || fmt.Sprintf("%.3f", kbps) != fmt.Sprintf("%.3f", info.PayloadKbps) {
		t.Errorf("the file has %.3f kbit/s and info says %.3f", kbps, info.PayloadKbps)
	}
	succeed(t, "truncate cut.klms cut.klms --kbps 0")
	if core := infoOf(t, "cut.klms"); len(core.Layers) != 1 || core.PayloadKbps != info.CoreKbps || core.Seconds != 3.011 {
		t.Errorf("the core is %+v", core)
	}
	succeed(t, "decode cut.klms out.wav")
	if out, err := audiofile.ReadAll("out.wav"); err != nil || len(out) != len(pcm) {
		t.Errorf("%d samples decode to %d: %v", len(pcm), len(out), err)
	}
	if text := string(succeed(t, "info all.klms")); !strings.Contains(text, "3.011 s") || !strings.Contains(text, "side information") {
		t.Errorf("info prints:\n%s", text)
	}
}

// piped runs a command with pipes for its standard input and output.
func piped(t *testing.T, line string, input []byte) []byte {
	t.Helper()
	stdin, feed, err := os.Pipe()
	require.NoError(t, err)
	defer stdin.Close()
	drain, stdout, err := os.Pipe()
	require.NoError(t, err)
	defer drain.Close()
	defer func(in, out *os.File) { os.Stdin, os.Stdout = in, out }(os.Stdin, os.Stdout)
	os.Stdin, os.Stdout = stdin, stdout
	go func() {
		_, _ = feed.Write(input)
		_ = feed.Close()
	}()
	output := make(chan []byte, 1)
	go func() {
		all, _ := io.ReadAll(drain)
		output <- all
	}()
	assert.Empty(t, succeed(t, line), "text among the audio")
	require.NoError(t, stdout.Close())
	return <-output
}

func TestPipesGiveWhatFilesDo(t *testing.T) {
	inEncodedFolder(t)
	for _, c := range [][2]string{{"encode", "in.wav"}, {"simulate --loss 5", "in.wav"}, {"truncate --kbps 20", "all.klms"}, {"decode", "all.klms"}} {
		succeed(t, c[0]+" "+c[1]+" out")
		input, _ := os.ReadFile(c[1])
		want, _ := os.ReadFile("out")
		assert.True(t, bytes.Equal(want, piped(t, c[0]+" - -", input)), c[0])
	}
}

func TestEncodeOptions(t *testing.T) {
	inEncodedFolder(t)
	succeed(t, "encode --dtx --backward in.wav other.klms")
	plain, other := infoOf(t, "all.klms"), infoOf(t, "other.klms")
	if plain.DTX || plain.Backward || plain.PausedFrames > 0 || !other.DTX || !other.Backward || other.PausedFrames == 0 {
		t.Errorf("plain: %+v\nwith options: %+v", plain, other)
	}
}

func TestFailuresNameTheCauseAndWriteNothing(t *testing.T) {
	inEncodedFolder(t)
	coded, _ := os.ReadFile("all.klms")
	wav, _ := os.ReadFile("in.wav")
	flipped := slices.Clone(coded)
	flipped[5000] ^= 4
	files := map[string][]byte{"flipped.klms": flipped, "short.klms": coded[:4321], "short.wav": wav[:50000], "out": []byte("kept")}
	for name, data := range files {
		if err := os.WriteFile(name, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	fails := func(ctx context.Context, line, want string) {
		t.Helper()
		var stdout, stderr bytes.Buffer
		status := run(ctx, strings.Fields(line), &stdout, &stderr)
		if status == 0 || stdout.Len() > 0 || !strings.Contains(stderr.String(), want) {
			t.Errorf("klms %s: status %d, output %q, error %q; want %q", line, status, &stdout, &stderr, want)
		}
		kept, _ := os.ReadFile("out")
		if entries, _ := os.ReadDir("."); string(kept) != "kept" || len(entries) != len(files)+2 {
			t.Fatalf("klms %s changed the folder: %v", line, entries)
		}
	}
	for line, want := range map[string]string{
		"encode missing.wav out":              "missing.wav",
		"encode all.klms out":                 "all.klms: not a WAV or FLAC file",
		"encode short.wav out":                "short.wav: WAV file is cut short",
		"encode in.wav nowhere/out":           "nowhere/out",
		"encode in.wav ./in.wav":              "would replace the input",
		"encode in.wav":                       "usage: klms encode",
		"decode in.wav out":                   "in.wav: not a .klms file",
		"decode flipped.klms out":             "flipped.klms: damaged at offset 5000",
		"truncate --kbps 16 short.klms out":   "short.klms: damaged at offset 4321",
		"truncate --kbps 99 flipped.klms out": "offset 5000",
		"truncate all.klms out":               "--kbps",
		"truncate --kbps -1 all.klms out":     "--kbps",
		"truncate --kbps NaN all.klms out":    "--kbps",
		"truncate --kbps 16k all.klms out":    `--kbps: "16k" is not a plain number`,
		"simulate --json in.wav -":            "--json needs standard output",
		"info --json flipped.klms":            "offset 5000",
	} {
		fails(t.Context(), line, want)
	}
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	for _, line := range []string{"encode in.wav out", "decode all.klms out", "truncate --kbps 16 all.klms out"} {
		fails(interrupted, line, "interrupted")
	}
}
