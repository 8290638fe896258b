package client_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http/httptest"
	"slices"

	"github.com/klms-voice/klms/client"
	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/server"
)

// A tone is a Source that never ends.
type tone struct{ samples int }

func (t *tone) Read(pcm []int16) (int, error) {
	for i := range pcm {
		pcm[i] = int16(8000 * math.Sin(2*math.Pi*440*float64(t.samples)/codec.SampleRate))
		t.samples++
	}
	return len(pcm), nil
}

// localServer stands for `klms serve`.
func localServer() (url string, stop func()) {
	voice, err := server.New(server.Config{})
	if err != nil {
		panic(err)
	}
	site := httptest.NewServer(voice)
	return site.URL, func() {
		_ = voice.Close()
		site.Close()
	}
}

// One client talks and another listens.
func Example() {
	url, stop := localServer()
	defer stop()
	ctx := context.Background()

	talker, err := client.Dial(ctx, url+"/r/lobby", client.Options{Name: "Ada", NoDTX: true})
	if err != nil {
		panic(err)
	}
	defer talker.Close()
	go func() { _ = talker.Play(ctx, &tone{}) }() // it ends with the call

	listener, err := client.Dial(ctx, url+"/r/lobby", client.Options{Name: "Bo"})
	if err != nil {
		panic(err)
	}
	defer listener.Close()
	for _, p := range listener.Participants() {
		fmt.Println(p.Name, "is here")
	}
	fmt.Println(listener.Listen(ctx, func(pcm []int16) error {
		if slices.Max(pcm) > 4000 {
			return errors.New("Bo heard the tone") // an error ends the listening
		}
		return nil
	}))
	// Output:
	// Ada is here
	// Bo is here
	// Bo heard the tone
}

// A program can tell why the server refused it.
func ExampleRefusalError() {
	url, stop := localServer()
	defer stop()

	_, err := client.Dial(context.Background(), url+"/r/not a name", client.Options{})
	if refusal, ok := errors.AsType[*client.RefusalError](err); ok {
		fmt.Println(refusal.Code, refusal.Retry)
	}
	// Output: bad-room false
}
