//go:build portaudio && !linux

package sound

func quietly(probe func() error) error { return probe() }
