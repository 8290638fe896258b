// Command build compiles and optimizes the page's WebAssembly module. Run it by
// `go generate ./server/web`: the same source and Go version give the same bytes.
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

func main() {
	if err := build("./internal/wasm", "assets/klms/klms.wasm.gz"); err != nil {
		log.Fatal(err)
	}
}

func build(source, target string) error {
	folder, err := os.MkdirTemp("", "klms-wasm")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)

	path := filepath.Join(folder, "klms.wasm")
	compile := exec.Command("go", "build", "-buildmode=c-shared", "-trimpath", "-buildvcs=false",
		"-ldflags=-s -w -buildid=", "-o", path, source)
	compile.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm", "GOWASM=", "GOEXPERIMENT=")
	compile.Stderr = os.Stderr
	if err := compile.Run(); err != nil {
		return err
	}
	module, err := os.ReadFile(path)
	if err != nil {
		return err
	}

	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression) // the level is valid
	_, err = packer.Write(optimize(module))
	if err := errors.Join(err, packer.Close()); err != nil {
		return err
	}
	return os.WriteFile(target, packed.Bytes(), 0o644)
}
