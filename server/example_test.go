package server_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/klms-voice/klms/client"
	"github.com/klms-voice/klms/server"
	"github.com/klms-voice/klms/server/web"
)

// The server and its page, mounted under a path of another program.
func Example() {
	voice, err := server.New(server.Config{Page: web.Handler()})
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/voice/", http.StripPrefix("/voice", voice))
	site := httptest.NewServer(mux)

	call, err := client.Dial(context.Background(), site.URL+"/voice/r/lobby", client.Options{Name: "Ada"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(call.Participants()[0].Name, "is in", voice.Stats().Rooms, "room")

	call.Close()
	_ = voice.Close()
	site.Close()
	// Output: Ada is in 1 room
}
