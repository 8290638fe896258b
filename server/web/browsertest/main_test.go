//go:build browser

// Package browsertest makes real calls. Chromium and Firefox join by the page and
// `klms call` by PortAudio, each with a private PulseAudio as its microphone and speaker.
package browsertest

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

// commandVariable names the klms command, and is set only inside a test's namespaces.
const commandVariable = "KLMS_TEST_COMMAND"

// Two cores carry two browsers, so a test that starts two runs alone.
const testsAtOnce = 2

var twoBrowsers = []string{"TestChromiumAndFirefoxHearEachOther", "TestOneRoomAtOnce"}

// Addresses in a test's own network.
const (
	// remoteAddress is a server's that is not localhost. Packets to it come from ownAddress.
	remoteAddress     = "10.98.0.1"
	ownAddress        = "10.99.0.1"
	unansweredAddress = "10.99.0.2"
)

// Firefox gathers no candidates on a machine that has only loopback.
const setUpNetwork = `
ip link set lo up
ip link add name near type veth peer name far
ip link set near addrgenmode none up
ip link set far addrgenmode none up
ip address add ` + ownAddress + `/24 dev near
ip route add default dev near
ip address add ` + remoteAddress + `/32 dev lo
ip route replace local ` + remoteAddress + ` dev lo table local src ` + ownAddress + `
exec "$@"`

// TestMain runs each test in network and process namespaces of its own. So a test
// may break its network, the browsers reach nothing outside, and nothing outlives the run.
func TestMain(m *testing.M) {
	if os.Getenv(commandVariable) != "" {
		os.Exit(m.Run())
	}
	flag.Parse()
	if err := runApart(); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func runApart() error {
	folder, err := os.MkdirTemp("", "klms")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	command := filepath.Join(folder, "klms")
	if output, err := exec.Command("go", "build", "-tags", "portaudio", "-o", command, "../../../cmd/klms").CombinedOutput(); err != nil {
		return fmt.Errorf("building klms: %w\n%s", err, output)
	}
	if err := os.Setenv(commandVariable, command); err != nil {
		return err
	}
	if flag.Lookup("test.bench").Value.String() != "" {
		return inNamespaces()
	}

	names, err := exec.Command(os.Args[0], "-test.list="+cmp.Or(flag.Lookup("test.run").Value.String(), ".")).Output()
	if err != nil {
		return fmt.Errorf("listing the tests: %w", err)
	}
	var tests errgroup.Group
	tests.SetLimit(testsAtOnce)
	var last []func() error
	for name := range strings.FieldsSeq(string(names)) {
		test := func() error { return inNamespaces("-test.run=^" + name + "$") }
		if slices.Contains(twoBrowsers, name) {
			last = append(last, test)
		} else if strings.HasPrefix(name, "Test") {
			tests.Go(test)
		}
	}
	failures := tests.Wait()
	for _, test := range last {
		failures = errors.Join(failures, test())
	}
	return failures
}

// inNamespaces runs this program again, with more flags, and prints its output in one piece.
func inNamespaces(flags ...string) error {
	unshare := []string{"--net", "--pid", "--kill-child", "--mount-proc", "sh", "-ec", setUpNetwork, "sh"}
	if os.Geteuid() != 0 { // real root also lets the audio threads take a high priority, as a desktop does
		unshare = append([]string{"--map-root-user"}, unshare...)
	}
	output, err := exec.Command("unshare", append(append(unshare, os.Args...), flags...)...).CombinedOutput()
	fmt.Printf("%s", bytes.TrimSuffix(output, []byte("PASS\n")))
	if err != nil {
		return fmt.Errorf("%s: %w", flags, err)
	}
	return nil
}
