//go:build !peers && !corpus

package main

func peerSystems() []system { return nil }
