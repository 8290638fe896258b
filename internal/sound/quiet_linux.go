//go:build portaudio

package sound

import (
	"os"

	"golang.org/x/sys/unix"
)

// quietly runs probe without a standard error. ALSA and JACK print a hundred lines
// there about devices that they looked for, and PortAudio returns the errors that matter.
func quietly(probe func() error) error {
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	stderr, err := unix.Dup(unix.Stderr)
	if err != nil {
		return err
	}
	defer func() {
		_ = unix.Dup2(stderr, unix.Stderr) // there is nowhere to report a failure
		_ = unix.Close(stderr)
	}()
	if err := unix.Dup2(int(null.Fd()), unix.Stderr); err != nil {
		return err
	}
	return probe()
}
