version: "2"

run:
  build-tags: [corpus, browser, peers, portaudio, system, interop]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errname
    - errorlint
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: asmgen/ # avo is written to be dot-imported, so that it reads as assembly
        text: dot-imports
      - path: server/web/internal/wasm/ # this linter does not know that JavaScript calls what go:wasmexport marks
        linters: [unused]

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
