package loadtest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/audiofile"
	"github.com/klms-voice/klms/internal/sample"
)

// maxSpeech is ten minutes, in samples. All talkers share it.
const maxSpeech = 600 * codec.SampleRate

// LoadSpeech joins the WAV and FLAC files under a folder, as far as ten minutes.
// With no folder it returns the built-in clip.
func LoadSpeech(folder string) ([]int16, error) {
	if folder == "" {
		clip, err := audiofile.NewReader(bytes.NewReader(sample.FLAC), "the built-in clip")
		if err != nil {
			return nil, err
		}
		return appendSpeech(nil, clip)
	}
	paths, err := audiofile.List(folder)
	if err != nil {
		return nil, err
	}
	var speech []int16
	for i := 0; i < len(paths) && len(speech) < maxSpeech; i++ {
		file, err := audiofile.Open(paths[i])
		if err != nil {
			return nil, err
		}
		if speech, err = appendSpeech(speech, file); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(speech, func(s int16) bool { return s != 0 }) {
		return nil, fmt.Errorf("%s: its files hold no sound", folder)
	}
	return speech, nil
}

func appendSpeech(speech []int16, file *audiofile.Reader) ([]int16, error) {
	defer file.Close()
	second := make([]int16, codec.SampleRate)
	for len(speech) < maxSpeech {
		n, err := file.Read(second)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		speech = append(speech, second[:n]...)
	}
	return speech, nil
}

// errSaidAll stops a talker. After io.EOF it would go on with frames of silence.
var errSaidAll = errors.New("the talker has finished")

// A script is a fixed number of frames of looped speech.
type script struct {
	*sample.Loop
	frames int
}

func (s *script) Read(pcm []int16) (int, error) {
	if s.frames == 0 {
		return 0, errSaidAll
	}
	s.frames--
	return s.Loop.Read(pcm)
}
