//go:build browser

package browsertest

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A process is a program that runs until it is stopped or the test ends.
type process struct {
	*exec.Cmd
	stop func()

	mu      sync.Mutex
	printed bytes.Buffer
}

func start(t testing.TB, env []string, name string, args ...string) *process {
	t.Helper()
	command := exec.Command(name, args...)
	p := &process{Cmd: command}
	command.Env = append(os.Environ(), env...)
	command.Stdout, command.Stderr = p, p
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.WaitDelay = time.Second
	require.NoError(t, command.Start())
	p.stop = sync.OnceFunc(func() {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
		_ = command.Wait()
	})
	t.Cleanup(func() {
		p.stop()
		if output := p.output(); t.Failed() && output != "" && name != "parec" {
			t.Logf("%s printed:\n%s", name, output[max(0, len(output)-1500):])
		}
	})
	return p
}

// klms starts the command, as built with PortAudio, and waits until it has printed want.
func klms(t testing.TB, env []string, line, want string) *process {
	t.Helper()
	p := start(t, env, os.Getenv(commandVariable), strings.Fields(line)...)
	p.await(t, want)
	return p
}

func (p *process) await(t testing.TB, want string) {
	t.Helper()
	retry(t, func() error {
		if !strings.Contains(p.output(), want) {
			return fmt.Errorf("%s has not printed %q", p.Args, want)
		}
		return nil
	})
}

// freeze stops the process and its children for a while.
func (p *process) freeze(t testing.TB, d time.Duration) {
	t.Helper()
	require.NoError(t, syscall.Kill(-p.Process.Pid, syscall.SIGSTOP))
	time.Sleep(d)
	require.NoError(t, syscall.Kill(-p.Process.Pid, syscall.SIGCONT))
}

func (p *process) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.printed.Write(b)
}

func (p *process) output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.printed.String()
}

func run(t testing.TB, name string, args ...string) {
	t.Helper()
	output, err := exec.Command(name, args...).CombinedOutput()
	require.NoError(t, err, "%s %v: %s", name, args, output)
}

func freePort(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

// retry repeats try until it succeeds. It is patient because the machine may be busy.
func retry(t testing.TB, try func() error) {
	t.Helper()
	deadline := time.Now().Add(45 * time.Second)
	for err := try(); err != nil; err = try() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}
