package klmsfile

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klms-voice/klms/codec/codectest"
)

// These files stand for what users have stored. Never write them again.
func TestGoldenFilesStillPlay(t *testing.T) {
	for name, want := range map[string]string{
		"v1-whole.klms":       "1a1dc97a460d255cf6b17a491547d512b234104a75eb86154e84a774a830ea2a",
		"v1-core.klms":        "61581dafc61981bd51c5255c03df4922a74092fc67530f0d13a5a3e179611f2d",
		"v1-backward-25.klms": "1dc902d5b9568fe891d237818bfc9c1ce4fa4a21a1695acd2aebbbbb12b81d1f",
		"v1-dtx-12.klms":      "4840f3b0ae6415043e94780c27e3efa3fd8d4b8c39972d8b94b4404a09c0b44f",
	} {
		stream := must(Read(bytes.NewReader(must(os.ReadFile(filepath.Join("testdata", name)))), name))
		if got := fmt.Sprintf("%x", codectest.Hash(must(stream.DecodePCM(true)))); got != want {
			t.Errorf("%s plays to %s, want %s", name, got, want)
		}
	}
}

func TestAnUnknownVersionIsRefusedByName(t *testing.T) {
	for offset, want := range map[int]string{4: "file version 7", 5: "bitstream version 7"} {
		file := must(os.ReadFile("testdata/v1-core.klms"))
		file[offset] = 7
		if err := check(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
