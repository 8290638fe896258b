//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	_ "net/http/pprof" // to profile a server while it runs
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

// serveVariable names the system that a child process is to serve.
const serveVariable = "KLMS_BENCH_SERVE"

// A usage is what a server's process has used so far.
type usage struct {
	Address string
	CPU     time.Duration // user and kernel
	KiB     int64         // resident
}

// serve returns at once unless this process is a child. A child prints its usage
// for each byte that it reads, and exits with its parent.
func serve(name string) {
	for _, system := range []system{klms, plain} {
		if system.name == name {
			if err := serveSystem(system); !errors.Is(err, io.EOF) {
				fmt.Fprintln(os.Stderr, name+":", err)
				os.Exit(1)
			}
			os.Exit(0)
		}
	}
}

func serveSystem(system system) error {
	handler, err := system.newServer()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	http.Handle("/", handler)
	go http.Serve(listener, nil) //nolint:errcheck // the clients would report it
	for {
		if _, err := os.Stdin.Read(make([]byte, 1)); err != nil {
			return err
		}
		var used syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &used); err != nil {
			return err
		}
		resident, err := residentKiB()
		if err != nil {
			return err
		}
		cpu := time.Duration(used.Utime.Nano() + used.Stime.Nano())
		if err := json.NewEncoder(os.Stdout).Encode(usage{listener.Addr().String(), cpu, resident}); err != nil {
			return err
		}
	}
}

func residentKiB() (int64, error) {
	text, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return 0, err
	}
	var size, resident int64
	_, err = fmt.Sscan(string(text), &size, &resident)
	return resident * int64(os.Getpagesize()) / 1024, err
}

// A process is a child that serves.
type process struct {
	command *exec.Cmd
	ask     io.WriteCloser
	answers *json.Decoder
}

func start(system system, oneCore bool) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	command := exec.Command(self)
	if oneCore { // the clients leave that core for good, so such a scenario comes last
		others := fmt.Sprintf("1-%d", runtime.NumCPU()-1)
		if output, err := exec.Command("taskset", "-apc", others, strconv.Itoa(os.Getpid())).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("keeping the clients off core 0: %w: %s", err, output)
		}
		command = exec.Command("taskset", "-c", "0", self)
	}
	command.Env, command.Stderr = append(os.Environ(), serveVariable+"="+system.name), os.Stderr
	ask, askErr := command.StdinPipe()
	answers, answersErr := command.StdoutPipe()
	if err := errors.Join(askErr, answersErr); err != nil {
		return nil, err
	}
	return &process{command, ask, json.NewDecoder(answers)}, command.Start()
}

func (p *process) usage() (used usage, err error) {
	if _, err := p.ask.Write([]byte{0}); err != nil {
		return used, err
	}
	err = p.answers.Decode(&used)
	return used, err
}

func (p *process) stop() error { return errors.Join(p.ask.Close(), p.command.Wait()) }
