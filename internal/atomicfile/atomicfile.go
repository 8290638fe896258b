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

// A File is a draft of its destination. Its errors name the destination.
type File struct {
	draft  *os.File
	path   string // as the user gave it
	target string // with links resolved; empty for a device or a pipe
}

// Create starts a draft. Nothing at path changes until Commit.
func Create(path string) (*File, error) {
	f := &File{path: path, target: path}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		f.target = resolved
	}
	folder, mode := filepath.Dir(f.target), fs.FileMode(0o666)
	if info, err := os.Stat(path); err == nil {
		switch {
		case info.IsDir():
			return nil, f.named(errors.New("is a directory"))
		case info.Mode().IsRegular():
			mode = info.Mode().Perm()
		default: // A rename would replace /dev/null itself.
			f.target, folder, mode = "", os.TempDir(), 0o600
		}
	}
	var err error
	f.draft, err = os.OpenFile(filepath.Join(folder, ".klms-"+rand.Text()), os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, f.named(err)
	}
	return f, nil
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
