//go:build browser

// Package browsertest makes real calls: the klms command serves, and Chromium
// and Firefox join by the page, with PulseAudio as their microphone and speaker.
package browsertest

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const insideVariable = "KLMS_TEST_IN_NAMESPACE"

// unansweredAddress is on the namespace's own cable, with nobody behind it.
const unansweredAddress = "10.99.0.2"

// Firefox gathers no candidates on a machine that has only loopback.
const setUpNetwork = `
ip link set lo up
ip link add name near type veth peer name far
ip address add 10.99.0.1/24 dev near
ip link set near up
ip link set far up
ip route add default dev near
exec "$@"`

// TestMain runs the tests again in their own network and process namespaces,
// so that the browsers reach nothing outside and nothing outlives the run.
func TestMain(m *testing.M) {
	if os.Getenv(insideVariable) != "" {
		os.Exit(m.Run())
	}
	inside := exec.Command("unshare", append([]string{
		"--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc", "sh", "-ec", setUpNetwork, "sh",
	}, os.Args...)...)
	inside.Env = append(os.Environ(), insideVariable+"=1")
	inside.Stdout, inside.Stderr = os.Stdout, os.Stderr
	if err := inside.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "tests in the namespace:", err)
		os.Exit(1)
	}
}

// A process is a program that runs until it is stopped or the test ends.
type process struct {
	stop func()

	mu      sync.Mutex
	printed bytes.Buffer
}

func start(t *testing.T, env []string, name string, args ...string) *process {
	t.Helper()
	p := &process{}
	command := exec.Command(name, args...)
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
		if output := p.output(); t.Failed() && output != "" {
			t.Logf("%s printed:\n%s", name, output[max(0, len(output)-500):])
		}
	})
	return p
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

func run(t *testing.T, name string, args ...string) {
	t.Helper()
	output, err := exec.Command(name, args...).CombinedOutput()
	require.NoError(t, err, "%s %v: %s", name, args, output)
}

func freePort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

// retry repeats try until it succeeds. It is patient because the machine may be busy.
func retry(t *testing.T, try func() error) {
	t.Helper()
	deadline := time.Now().Add(45 * time.Second)
	for err := try(); err != nil; err = try() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}
