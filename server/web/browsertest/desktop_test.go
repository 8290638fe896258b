//go:build browser

package browsertest

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/server"
)

func TestPortAudioCallIsFullDuplex(t *testing.T) {
	serve(t, server.Config{})
	ada, bo := newSoundCard(t), newSoundCard(t)
	klms(t, ada.env, "call --list-devices", "--speaker").await(t, "pulse")
	klms(t, ada.env, "call --microphone nothing "+lobby, "--list-devices")
	first := klms(t, ada.env, "call "+lobby, "Joined")
	klms(t, bo.env, "call --microphone pulse --speaker pulse "+lobby, "Joined")

	ada.speak()
	bo.hearsSpeech()
	ada.hearsSilence()
	bo.speak()
	ada.hearsSpeech()
	bo.hearsSpeech()

	require.NoError(t, first.Process.Signal(os.Interrupt))
	require.NoError(t, first.Wait())
	assert.Contains(t, first.output(), "Frames of speech")
	assert.NotContains(t, first.output(), "Unknown PCM")
	bo.hearsSilence()
}
