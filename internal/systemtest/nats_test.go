//go:build system && linux

package systemtest

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
)

// A broker is a NATS server in a process of its own, so that it can be killed or frozen.
type broker struct {
	*process
	url string
}

func startNATS(tb testing.TB) *broker {
	b := &broker{url: "nats://127.0.0.1:-1"}
	b.restart(tb)
	return b
}

func (b *broker) restart(tb testing.TB) {
	b.process = startRole(tb, "nats", strings.TrimPrefix(b.url, "nats://127.0.0.1:"))
	within(tb, patience, "NATS starts", func() bool { return b.stdout.String() != "" })
	b.url = b.stdout.String()
}

func beNATS(args []string) error {
	port, err := strconv.Atoi(args[0])
	if err != nil {
		return err
	}
	nats, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: port})
	if err != nil {
		return err
	}
	if nats.Start(); !nats.ReadyForConnections(patience) {
		return fmt.Errorf("cannot listen on port %d", port)
	}
	fmt.Print(nats.ClientURL())
	nats.WaitForShutdown()
	return nil
}
