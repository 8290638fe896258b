// Package atomicfile writes a file that appears whole or not at all.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const draftPrefix = ".klms-"

// A File is a draft of its destination. Its errors name the destination.
type File struct {
	draft  *os.File
	path   string // as the user gave it
	target string // with links resolved; empty for standard output, a device or a pipe
}

// IsStdout reports whether path is "-", or another name for the file or pipe that takes standard output.
func IsStdout(path string) bool {
	file, fileErr := os.Stat(path)
	stdout, stdoutErr := os.Stdout.Stat()
	return path == "-" || fileErr == nil && stdoutErr == nil && os.SameFile(file, stdout) && file.Mode()&fs.ModeDevice == 0
}

// Create starts a draft. Nothing at path changes until Commit. "-" is standard output.
func Create(path string) (*File, error) {
	f := &File{path: path}
	old, err := os.Stat(path)
	target, unresolved := filepath.EvalSymlinks(path)
	switch {
	case path == "":
		return nil, errors.New("the output file has no name")
	case IsStdout(path):
	case err != nil:
		f.target, old = path, nil
	case old.IsDir():
		return nil, f.named(errors.New("is a directory"))
	case old.Mode().IsRegular() && unresolved == nil: // A rename would replace /dev/null or /dev/fd/3 itself.
		f.target = target
	}
	if f.target == "" {
		if f.draft, err = os.CreateTemp("", draftPrefix); err == nil {
			_ = os.Remove(f.draft.Name()) // where the system allows it, since a broken pipe ends the program at once
		}
	} else {
		f.draft, err = createBeside(f.target, old)
	}
	if err != nil {
		return nil, f.named(err)
	}
	return f, nil
}

// createBeside makes a draft with the permissions of the file that it will replace, if there is one.
func createBeside(target string, old fs.FileInfo) (*os.File, error) {
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = old.Mode().Perm()
	}
	draft, err := os.OpenFile(filepath.Join(filepath.Dir(target), draftPrefix+rand.Text()), os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	if err == nil && old != nil {
		_ = draft.Chmod(mode) // undoes the umask; some file systems have no permissions
	}
	return draft, err
}

// Write appends to the draft.
func (f *File) Write(p []byte) (int, error) {
	n, err := f.draft.Write(p)
	return n, f.named(err)
}

// WriteAt overwrites part of the draft.
func (f *File) WriteAt(p []byte, offset int64) (int, error) {
	n, err := f.draft.WriteAt(p, offset)
	return n, f.named(err)
}

// Commit puts the draft in place of the destination.
func (f *File) Commit() error {
	defer f.Discard()
	if f.target == "" {
		return f.named(f.copyToDevice())
	}
	if err := errors.Join(f.draft.Sync(), f.draft.Close()); err != nil {
		return f.named(err)
	}
	return f.named(os.Rename(f.draft.Name(), f.target))
}

// Discard drops the draft. After Commit it does nothing, so it can be deferred.
func (f *File) Discard() {
	_ = f.draft.Close()
	_ = os.Remove(f.draft.Name())
}

func (f *File) copyToDevice() error {
	if _, err := f.draft.Seek(0, io.SeekStart); err != nil {
		return err
	}
	if IsStdout(f.path) {
		_, err := io.Copy(os.Stdout, f.draft)
		return err
	}
	device, err := os.OpenFile(f.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = io.Copy(device, f.draft)
	return errors.Join(err, device.Close())
}

func (f *File) named(err error) error {
	if err == nil {
		return nil
	}
	if onDraft, ok := errors.AsType[*fs.PathError](err); ok {
		err = onDraft.Err
	}
	return &fs.PathError{Op: "write", Path: f.path, Err: err}
}
