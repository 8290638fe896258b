// Package secrets keeps what a server must not lose or show: the secret that signs its tokens, and its certificate.
package secrets

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/klms-voice/klms/server/token"
)

// Parse returns the secret in a text, without the white space around it.
func Parse(text string) ([]byte, error) {
	secret := []byte(strings.TrimSpace(text))
	return secret, token.CheckSecret(secret)
}

// Read returns the secret in a file.
func Read(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	secret, err := Parse(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return secret, nil
}

// Keep reads a secret, after making it if there is none. made is told the path of a new one.
func Keep(path string, made func(path string)) ([]byte, error) {
	if secret, err := Read(path); !errors.Is(err, fs.ErrNotExist) {
		return secret, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "secret") // for this user only
	if err != nil {
		return nil, err
	}
	defer os.Remove(draft.Name())
	_, err = fmt.Fprintln(draft, rand.Text()+rand.Text())
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return nil, err
	}
	// A link never replaces a file, so two programs that start together end up with the same secret.
	if err := os.Link(draft.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	made(path)
	return Read(path)
}
