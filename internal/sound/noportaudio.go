//go:build !portaudio

package sound

import "errors"

var errNotBuilt = errors.New(`this build cannot use a microphone or speaker. Name a file with --play or --record,
or install PortAudio (apt install portaudio19-dev, brew install portaudio) and build with:
  go build -tags portaudio ./cmd/klms`)

// List fails in this build, and says how to make the other.
func List(Kind) ([]Device, error) { return nil, errNotBuilt }

// Open fails in this build, and says how to make the other.
func Open(Kind, string) (*Stream, error) { return nil, errNotBuilt }
