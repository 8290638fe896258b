package main

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLoadtestFlagsOverrideTheScenario(t *testing.T) {
	t.Chdir(t.TempDir())
	scenario := "talkers: 1\nlisteners: 50\nduration: 1s\nno-dtx: true\nmax-delay: 1ms\ngroups: [{name: slow, percent: 50, link-kbps: 30}]"
	require.NoError(t, os.WriteFile("s.yaml", []byte(scenario), 0o600))

	var stdout, stderr bytes.Buffer
	line := "loadtest --listeners 4 --config s.yaml --loss 20 --impaired 25 --json --report r.html"
	assert.Equal(t, 1, run(t.Context(), strings.Fields(line), &stdout, &stderr))
	assert.Contains(t, stderr.String(), "above 1ms")
	assert.FileExists(t, "r.html")

	var result map[string]any
	require.NoError(t, json.Unmarshal(stdout.Bytes(), &result))
	assert.EqualValues(t, 4*50, result["frames_expected"])
	for _, key := range []string{"frames_delivered", "concealed_percent", "delay_p50_ms", "delay_p99_ms"} {
		assert.Contains(t, result, key)
	}
	assert.Subset(t, result["groups"].([]any)[1], map[string]any{"link": "20 % loss", "listeners": 1.0})

	assert.Contains(t, string(succeed(t, "loadtest --config s.yaml --listeners 2 --max-delay 1m")), "slow: 30 kbit/s")
}

func TestLoadtestRefusals(t *testing.T) {
	t.Chdir(t.TempDir())
	for flags, want := range map[string]string{
		"--listeners 0":           "from 1 to 5000",
		"--loss 120":              "loss must be",
		"--impaired 30":           "--impaired needs a link",
		"--audio nowhere":         "nowhere",
		"--config none.yaml":      "none.yaml",
		"--report nowhere/r.html": "nowhere/r.html",
		"lobby":                   "looks like",
		"one two":                 "usage:",
	} {
		var stdout, stderr bytes.Buffer
		assert.Equal(t, 1, run(t.Context(), strings.Fields("loadtest --json --report r.html "+flags), &stdout, &stderr), flags)
		assert.Contains(t, stderr.String(), want)
		assert.Empty(t, stdout.String())
		assert.NoFileExists(t, "r.html")
	}
}
