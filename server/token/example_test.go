package token_test

import (
	"fmt"
	"log"
	"time"

	"github.com/klms-voice/klms/server/token"
)

// A site that shares the server's secret lets its own users in.
func Example() {
	secret := []byte("the server's secret, of 32 bytes or more")
	signed, err := token.Sign(secret, token.Grant{
		Room: "lobby", Name: "Ada", Rights: []string{token.Listen}, Expires: time.Now().Add(time.Hour),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.43s…\n", token.Link("https://voice.example.org", "lobby", signed))

	grant, err := token.Verify(secret, signed)
	fmt.Println(grant.Name, grant.Allows(token.Talk), err)
	// Output:
	// https://voice.example.org/r/lobby#token=eyJ…
	// Ada false <nil>
}
