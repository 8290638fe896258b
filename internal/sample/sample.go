// Package sample holds the built-in clip that the page and the load test play.
// It is synthetic speech from eSpeak NG; make.sh says how it was made.
package sample

import _ "embed"

// FLAC is the clip, at 16 kHz in mono.
//
//go:embed sample.flac
var FLAC []byte
