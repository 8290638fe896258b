//go:build system && linux

package systemtest

func beVandal([]string) error { return nil }
