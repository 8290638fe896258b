package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/internal/config"
)

func loadSettings(t *testing.T, file string, flags ...string) (*settings, error) {
	t.Helper()
	s, path := newSettings(), filepath.Join(t.TempDir(), "klms.yaml")
	writeFile(t, path, file)
	require.NoError(t, s.flags.Parse(append(flags, "--config", path)))
	return s, s.load()
}

func TestFlagsOverrideVariablesWhichOverrideTheFile(t *testing.T) {
	t.Setenv("KLMS_TALKERS", "2")
	t.Setenv("KLMS_MEDIA_PORT", "2")
	t.Setenv("KLMS_ADVERTISE", "192.0.2.2, 192.0.2.3")
	t.Setenv("KLMS_MAX_ROOMS", "")
	t.Setenv("KLMS_SECERT", "a slip")
	s, err := loadSettings(t, "talkers: 1\nmedia-port: 1\nmax-rooms: 1\nadvertise: [192.0.2.1]", "--talkers", "4")
	require.NoError(t, err)
	assert.Equal(t, []int{4, 2, 1}, []int{s.server.Talkers, s.server.MediaPort, s.server.Limits.Rooms})
	require.Len(t, s.server.Advertise, 2)
	assert.Equal(t, "192.0.2.3", s.server.Advertise[1].String())
	assert.Contains(t, config.UnknownVariables(s.flags), "KLMS_SECERT")

	t.Setenv("KLMS_LOG_LEVEL", "loud")
	_, err = loadSettings(t, "")
	assert.ErrorContains(t, err, "KLMS_LOG_LEVEL")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, file := range []string{
		"\ufeffmedia-port: 8081\r\nadvertise:\r\n  - 192.0.2.1\r\n  - '::1'\r\n",
		"---\n# a note\nacme: no\nmedia-port: \"08081\" # another\nadvertise: 192.0.2.1, ::1\n---\n",
		`{"media-port": 8081, "advertise": ["192.0.2.1", "::1"]}`,
	} {
		s, err := loadSettings(t, file)
		require.NoError(t, err, file)
		assert.Equal(t, 8081, s.server.MediaPort, file)
		assert.Len(t, s.server.Advertise, 2, file)
	}
}

func TestBadFilesNameTheirLine(t *testing.T) {
	for second, want := range map[string]string{
		"port: 1":                             `klms.yaml:2: unknown key "port"`,
		"media_port: 1":                       `klms.yaml:2: unknown key "media_port"; write it as "media-port"`,
		"log-level: warn":                     "klms.yaml:2: log-level is given twice",
		"---\nlog-level: warn":                "klms.yaml:3: log-level is given twice",
		"acme: maybe":                         `klms.yaml:2: acme: "maybe" is not true or false`,
		"rtp-leg:\n- room: r\n  to: pbx":      `klms.yaml:4: rtp-leg: to: "pbx"`,
		"listen:":                             "klms.yaml:2: listen: it has no value",
		"listen: 8080":                        `klms.yaml:2: listen: "8080" is not HOST:PORT`,
		"talkers: 9":                          `klms.yaml:2: talkers: "9" is not a whole number from 1 to 8`,
		"max-rooms: [1]":                      "klms.yaml:2: max-rooms: it takes a plain value",
		"advertise:\n- 192.0.2.1\n- 0.0.0.0":  `klms.yaml:4: advertise: "0.0.0.0"`,
		"drain-timeout: 30":                   "klms.yaml:2: drain-timeout",
		"public-url: voice.example.org":       "klms.yaml:2: public-url",
		"turn: stun:127.0.0.1":                "klms.yaml:2: turn",
		"secret: hunter2":                     "klms.yaml:2: secret: the secret has 7 bytes",
		"nats: http://ada:hunter2@localhost":  "klms.yaml:2: nats",
		"\ttalkers: 1":                        "line 2",
		"#" + strings.Repeat("x", 10_000_000): "under 1 MiB",
	} {
		_, err := loadSettings(t, "log-level: info\n"+second, "--talkers", "2") // a value is checked even where it is overridden
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	_, err := loadSettings(t, "```yaml\nlog-level: info\n```")
	assert.ErrorContains(t, err, "klms.yaml: line 1")
}

func TestSampleFileShowsEverySettingAndChangesNone(t *testing.T) {
	sample, err := os.ReadFile("../../configs/klms.yaml")
	require.NoError(t, err)
	s, err := loadSettings(t, string(sample))
	require.NoError(t, err)
	defaults := newSettings()
	defaults.flags, defaults.configFile = s.flags, s.configFile
	assert.Equal(t, defaults, s)

	uncommented := regexp.MustCompile(`(?m)^#([a-z-]+:|  )`).ReplaceAllString(string(sample), "$1")
	_, err = loadSettings(t, uncommented)
	require.NoError(t, err)
	s.flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "config" && flag.Name != "secret" {
			assert.Contains(t, uncommented, "\n"+flag.Name+":")
		}
	})
}
