package atomicfile

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func draft(t *testing.T, path, text string) *File {
	t.Helper()
	f, err := Create(path)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := f.Write([]byte(text)); err != nil {
		t.Fatal(err)
	}
	return f
}

func TestOnlyCommitChangesTheDestination(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "out")
	for _, step := range []struct {
		text   string
		commit bool
		want   string
	}{{"first", true, "first"}, {"second", false, "first"}, {"third", true, "third"}} {
		f := draft(t, path, step.text)
		if step.commit {
			if err := f.Commit(); err != nil {
				t.Fatal(err)
			}
		}
		f.Discard()
		got, _ := os.ReadFile(path)
		entries, _ := os.ReadDir(folder)
		if string(got) != step.want || len(entries) != 1 {
			t.Errorf("after %q: %q among %d files", step.text, got, len(entries))
		}
	}
}

func TestLinksAreFollowed(t *testing.T) {
	target, link := filepath.Join(t.TempDir(), "target"), filepath.Join(t.TempDir(), "link")
	if err := os.WriteFile(target, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(target, link); err != nil {
		t.Skip(err)
	}
	if err := draft(t, link, "new").Commit(); err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(target); string(got) != "new" {
		t.Errorf("the target holds %q", got)
	}
}

func TestErrorsNameTheDestination(t *testing.T) {
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "missing", "out.wav")} {
		if _, err := Create(path); err == nil || !strings.Contains(err.Error(), path+":") {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestPermissionsAreKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	require.NoError(t, os.Chmod(path, 0o666))
	require.NoError(t, draft(t, path, "new").Commit())
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.EqualValues(t, 0o666, info.Mode().Perm())
}

// A caller may hand over a temporary file that has no name, as /dev/stdout or /dev/fd/3.
func TestALinkToAnOpenFileIsNotReplaced(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it needs /proc")
	}
	folder := t.TempDir()
	open, err := os.CreateTemp(folder, "")
	require.NoError(t, err)
	defer open.Close()
	require.NoError(t, os.Remove(open.Name()))
	link := filepath.Join(folder, "stdout")
	require.NoError(t, os.Symlink(fmt.Sprint("/proc/self/fd/", open.Fd()), link))

	require.NoError(t, draft(t, link, "new").Commit())
	got, err := io.ReadAll(open)
	require.NoError(t, err)
	assert.Equal(t, "new", string(got))
}
