package atomicfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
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
