// Package call makes a call from a terminal, with files or with a microphone and a speaker.
package call

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/klms-voice/klms/client"
	"github.com/klms-voice/klms/internal/audiofile"
	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/internal/sound"
)

const (
	dialTimeout = 30 * time.Second
	// recordingDelay buffers more than a conversation would, since nobody waits on a file.
	recordingDelay = 100 * time.Millisecond
	// speakerDelay leaves room for a sound card that asks for its audio in bursts.
	speakerDelay = 40 * time.Millisecond
)

// Options describe a call. With no file, it uses a microphone and a speaker.
type Options struct {
	client.Options
	Play, Record        string        // files
	Microphone, Speaker string        // devices, as sound.Open takes them
	Duration            time.Duration // 0 lasts to the end of Play, or for ever
}

// Run joins the room at url, and tells stderr how the call goes. The end of ctx hangs up.
func Run(ctx context.Context, url string, options Options, stderr io.Writer) error {
	c := &conversation{duration: options.Duration, stderr: stderr}
	defer c.close()
	if err := c.open(options); err != nil {
		return err
	}
	options.NoDecode, options.MinDelay = c.recording == nil && c.speaker == nil, recordingDelay
	if c.speaker != nil {
		options.MinDelay = speakerDelay
	}
	dialing, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	var err error
	if c.client, err = client.Dial(dialing, url, options.Options); err != nil {
		return err
	}
	switch {
	case c.source != nil && !c.client.May(signal.Talk):
		return fmt.Errorf("%s: the link does not let you talk, so %s cannot be played", c.client.Link(), options.Play)
	case c.recording != nil && !c.client.May(signal.Listen):
		return fmt.Errorf("%s: the link does not let you listen, so nothing can be recorded", c.client.Link())
	}

	err = c.run(ctx)
	if c.recording == nil || c.recordingFailed {
		return err
	}
	// A call cannot be made again, so what was heard before a failure is kept.
	if err := c.recording.Commit(); err != nil {
		return err
	}
	if err != nil {
		return fmt.Errorf("%w; %s holds the call until then", err, options.Record)
	}
	return nil
}

// open opens the files and devices, before anyone is disturbed by a join.
func (c *conversation) open(options Options) (err error) {
	live := options.Play == "" && options.Record == ""
	if options.Play != "" {
		c.source, err = audiofile.Open(options.Play)
	} else if live || options.Microphone != "" {
		c.microphone, err = sound.Open(sound.Microphone, options.Microphone)
	}
	if err != nil {
		return err
	}
	if options.Record != "" {
		c.recording, err = audiofile.Create(options.Record)
	} else if live || options.Speaker != "" {
		c.speaker, err = sound.Open(sound.Speaker, options.Speaker)
	}
	return err
}

// close has nothing to lose, and so ignores errors.
func (c *conversation) close() {
	if c.client != nil {
		c.client.Close()
	}
	if c.source != nil {
		_ = c.source.Close()
	}
	if c.recording != nil {
		c.recording.Discard()
	}
	for _, device := range c.devices() {
		_ = device.Close()
	}
}
