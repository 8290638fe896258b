//go:build system && linux

// Package systemtest tests klms as it is deployed: real processes, signals, networks and
// images, in real time. It needs root, and runs in a network of its own. See .ci/system.
package systemtest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	repository = "../.."
	roleName   = "SYSTEMTEST_ROLE"
)

// klms is the program under test, and self is this one.
var klms, self = os.Getenv("SYSTEMTEST_BINARY"), os.Args[0]

// roles are the other programs that this one can be.
var roles = map[string]func(args []string) error{"crowd": beCrowd, "vandal": beVandal, "nats": beNATS, "proxy": beProxy}

func TestMain(m *testing.M) {
	var err error
	switch role := os.Getenv(roleName); role {
	case "":
		err = isolate()
	case "tests":
		m.Run()
	default:
		err = roles[role](os.Args[1:])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// isolate builds klms as the image does, and runs the tests where there is nothing but
// loopback, and from where no process outlives them.
func isolate() error {
	folder, err := os.MkdirTemp("", "systemtest")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	binary := filepath.Join(folder, "klms")
	build := exec.Command("go", "build", "-C", repository, "-trimpath", "-ldflags=-s -w", "-o", binary, "./cmd/klms")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	if err := build.Run(); err != nil {
		return err
	}
	const prepare = `ip link set lo up && mkdir -p /run/netns && mount -t tmpfs none /run/netns && "$@"; exit`
	tests := exec.Command("unshare", append([]string{"--net", "--pid", "--kill-child", "--mount-proc", "sh", "-c", prepare, "sh"}, os.Args...)...)
	tests.Env = append(os.Environ(), roleName+"=tests", "SYSTEMTEST_BINARY="+binary, "XDG_CONFIG_HOME="+folder)
	tests.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	tests.Stdout, tests.Stderr = os.Stdout, os.Stderr
	return tests.Run()
}

// A process lasts at most as long as its test.
type process struct {
	cmd            *exec.Cmd
	stdout, stderr transcript
	exited         chan struct{}
}

type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

func start(tb testing.TB, command ...string) *process {
	tb.Helper()
	p := &process{cmd: exec.Command(command[0], command[1:]...), exited: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = &p.stdout, &p.stderr, time.Second
	require.NoError(tb, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // the status is in ProcessState
		close(p.exited)
	}()
	tb.Cleanup(func() {
		p.kill()
		if log := p.stderr.String(); tb.Failed() && log != "" {
			from := strings.Index(log, "panic: ")
			if from < 0 {
				from = max(0, len(log)-1500)
			}
			tb.Logf("%.200s said:\n%.3000s", strings.Join(command, " "), log[from:])
		}
	})
	return p
}

// startRole runs this program in a role.
func startRole(tb testing.TB, role string, args ...string) *process {
	tb.Helper()
	return start(tb, append([]string{"env", roleName + "=" + role, self}, args...)...)
}

// signal does nothing to a process that has exited.
func (p *process) signal(s syscall.Signal) { _ = p.cmd.Process.Signal(s) }

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.exited
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// succeeds waits for the process, and returns what it printed.
func (p *process) succeeds(tb testing.TB) string {
	tb.Helper()
	<-p.exited
	require.Zero(tb, p.cmd.ProcessState.ExitCode(), "%v\n%s", p.cmd, p.stdout.String())
	return strings.TrimSpace(p.stdout.String())
}

// sh runs a script, which must succeed.
func sh(tb testing.TB, script string, args ...string) string {
	tb.Helper()
	return start(tb, append([]string{"bash", "-euo", "pipefail", "-c", script, "bash"}, args...)...).succeeds(tb)
}

// within returns how long a condition took to hold.
func within(tb testing.TB, limit time.Duration, what string, condition func() bool) time.Duration {
	tb.Helper()
	began := time.Now()
	for !condition() {
		require.Less(tb, time.Since(began), limit, "waiting until %s", what)
		time.Sleep(max(10*time.Millisecond, time.Since(began)/50))
	}
	return time.Since(began).Round(time.Millisecond)
}

// patience is for waits that no requirement bounds.
const patience = 20 * time.Second
