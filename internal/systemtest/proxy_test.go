//go:build system && linux

package systemtest

import (
	"fmt"
	"io"
	"net"
)

// balance hands TCP connections to servers in turn, until the listener closes.
func balance(listener net.Listener, servers ...string) {
	for turn := 0; ; turn++ {
		front, err := listener.Accept()
		if err != nil {
			return
		}
		go forward(front, servers[turn%len(servers)])
	}
}

func forward(front net.Conn, to string) {
	defer front.Close()
	if back, err := net.Dial("tcp", to); err == nil {
		go func() {
			defer back.Close()
			_, _ = io.Copy(back, front) // either end closes both
		}()
		_, _ = io.Copy(front, back)
	}
}

func beProxy(args []string) error {
	listener, err := net.Listen("tcp", args[0])
	if err == nil {
		fmt.Println("listening")
		balance(listener, args[1])
	}
	return err
}
