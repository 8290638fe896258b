//go:build portaudio

package sound

import (
	"errors"
	"fmt"
	"time"

	"github.com/gordonklaus/portaudio"
)

// minLatency is asked of a device. Sound servers claim less, and then drop out.
const minLatency = 30 * time.Millisecond

// List returns the devices of a kind.
func List(kind Kind) ([]Device, error) {
	if err := quietly(portaudio.Initialize); err != nil {
		return nil, fmt.Errorf("PortAudio: %w", err)
	}
	devices, _, err := list(kind)
	return devices, errors.Join(err, portaudio.Terminate())
}

func list(kind Kind) (devices []Device, all []*portaudio.DeviceInfo, err error) {
	if all, err = portaudio.Devices(); err != nil {
		return nil, nil, fmt.Errorf("PortAudio: %w", err)
	}
	findDefault := portaudio.DefaultOutputDevice
	if kind == Microphone {
		findDefault = portaudio.DefaultInputDevice
	}
	preferred, _ := findDefault() // there may be none
	for _, d := range all {
		if kind == Microphone && d.MaxInputChannels > 0 || kind == Speaker && d.MaxOutputChannels > 0 {
			devices = append(devices, Device{Number: d.Index, Name: d.Name, Rate: int(d.DefaultSampleRate), Default: d == preferred})
		}
	}
	return devices, all, nil
}

// Open starts the device with a number, a name or a part of one. "" is the default.
func Open(kind Kind, wanted string) (*Stream, error) {
	if err := quietly(portaudio.Initialize); err != nil {
		return nil, fmt.Errorf("PortAudio: %w", err)
	}
	s, err := open(kind, wanted)
	if err != nil {
		return nil, errors.Join(err, portaudio.Terminate())
	}
	return s, nil
}

func open(kind Kind, wanted string) (*Stream, error) {
	devices, all, err := list(kind)
	if err != nil {
		return nil, err
	}
	device, err := pick(devices, kind, wanted)
	if err != nil {
		return nil, err
	}
	s, err := newStream(device, kind)
	if err == nil {
		s.Closer, err = start(s, all[device.Number])
	}
	if err != nil {
		return nil, fmt.Errorf("the %s %q: %w", kind, device.Name, err)
	}
	return s, nil
}

func start(s *Stream, info *portaudio.DeviceInfo) (running, error) {
	parameters := portaudio.StreamParameters{SampleRate: info.DefaultSampleRate}
	side, latency := &parameters.Output, info.DefaultLowOutputLatency
	if s.kind == Microphone {
		side, latency = &parameters.Input, info.DefaultLowInputLatency
	}
	*side = portaudio.StreamDeviceParameters{Device: info, Channels: 1, Latency: max(latency, minLatency)}
	stream, err := portaudio.OpenStream(parameters, s.callback)
	if err != nil {
		return running{}, err
	}
	if err := stream.Start(); err != nil {
		return running{}, errors.Join(err, stream.Close())
	}
	return running{stream}, nil
}

type running struct{ stream *portaudio.Stream }

func (r running) Close() error {
	return errors.Join(r.stream.Stop(), r.stream.Close(), portaudio.Terminate())
}
