package loadtest

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/internal/audiofile"
)

func TestTheReadyScenariosAreValid(t *testing.T) {
	paths, _ := filepath.Glob("../../configs/loadtest/*.yaml")
	require.NotEmpty(t, paths)
	for _, path := range paths {
		var s Scenario
		require.NoError(t, s.Load(path, s.Flags()))
		assert.NoError(t, s.Check(), path)
	}
}

func load(t *testing.T, text string) (Scenario, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "s.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	var s Scenario
	if err := s.Load(path, s.Flags()); err != nil {
		return s, err
	}
	return s, s.Check()
}

func TestAScenarioSavedOnWindows(t *testing.T) {
	s, err := load(t, "\uFEFFlisteners: 7\r\ngroups:\r\n  - {name: a, percent: 50, jitter: 30ms}\r\n")
	require.NoError(t, err)
	groups := []Group{{Name: "a", Percent: 50, Link: Link{Jitter: 30 * time.Millisecond}}}
	assert.Equal(t, Scenario{Talkers: 3, Listeners: 7, Duration: 10 * time.Second, Seed: 1, Decode: 1, Groups: groups}, s)
}

func TestBadScenariosNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"talkers: 1\naudience: 2":     `s.yaml:2: unknown key "audience"`,
		"duration: 30":                `s.yaml:1: duration: "30" is not a duration`,
		"listeners: 5000":             "at most 5000",
		"listeners: 2.7":              "not a whole number",
		"max-delay:":                  "no value",
		"talkers: 1\n---\ntalkers: 2": "s.yaml:3: talkers is given twice",
		"# nothing":                   "empty",
		"groups:\n- name: a\n  changes:\n  - {at: 1s, los: 5}": `s.yaml:4: groups: changes: unknown key "los"`,
		"talkers: 0":                                  "from 1 to 5000",
		"max-concealed: .nan":                         "from 0 to 100",
		"groups: [{percent: 10}]":                     "needs a name",
		"groups: [{name: a}]":                         "above 0",
		"groups: [{name: a, percent: 10, loss: 101}]": "s.yaml:1: groups: loss must be",
		"groups: [{name: a, percent: 60}, {name: b, percent: 41}]":       "at most 100",
		"groups: [{name: a, percent: 9, changes: [{at: 2s}, {at: 1s}]}]": "later than",
		"groups: [{name: a, percent: 100}]\nmax-clean-concealed: 0.1":    "clean link",
	} {
		_, err := load(t, text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestEveryListenerIsInOneGroup(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		s, left := Scenario{Listeners: 1 + random.IntN(500)}, 1000
		for left > 0 && random.IntN(8) > 0 {
			tenths := 1 + random.IntN(left)
			s.Groups, left = append(s.Groups, Group{Percent: float64(tenths) / 10}), left-tenths
		}
		total := 0
		for i, share := range s.shares() {
			if total += share.listeners; i == 0 {
				share.Percent = float64(left) / 10
			}
			require.InDelta(t, share.Percent*float64(s.Listeners)/100, share.listeners, 1)
		}
		require.Equal(t, s.Listeners, total)
	}
}

func TestQuantilesAgreeWithSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	var meter delayMeter
	for range 50 {
		delays := make([]int, 100*(1+random.IntN(5)))
		for i := range delays {
			delays[i] = random.IntN(400)
			meter.add(time.Duration(delays[i]) * time.Millisecond)
		}
		slices.Sort(delays)
		h := meter.take()
		require.Equal(t, delays[len(delays)/2-1], h.quantile(0.5))
		require.Equal(t, delays[len(delays)*99/100-1], h.quantile(0.99))
	}
	assert.Zero(t, meter.take().quantile(0.99))
}

func TestSpeechFromAFolder(t *testing.T) {
	folder := t.TempDir()
	_, err := LoadSpeech(folder)
	require.ErrorContains(t, err, "no WAV or FLAC")

	require.NoError(t, audiofile.WriteAll(filepath.Join(folder, "a.wav"), []int16{0}))
	_, err = LoadSpeech(folder)
	require.ErrorContains(t, err, "no sound")

	require.NoError(t, audiofile.WriteAll(filepath.Join(folder, "b.WAV"), []int16{1, 2}))
	speech, err := LoadSpeech(folder)
	require.NoError(t, err)
	assert.Equal(t, []int16{0, 1, 2}, speech)
}
