package main

import (
	"fmt"
	"os"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
)

// applyConfig sets, from a YAML file, the flags that the command line left alone.
func applyConfig(flags *pflag.FlagSet, path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var settings map[string]yaml.Node
	if err := yaml.Unmarshal(text, &settings); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for key, node := range settings {
		flag := flags.Lookup(key)
		if flag == nil || key == "config" || key == "help" {
			return fmt.Errorf("%s:%d: unknown key %q", path, node.Line, key)
		}
		if flag.Changed {
			continue
		}
		values := []*yaml.Node{&node}
		if _, list := flag.Value.(pflag.SliceValue); list && node.Kind == yaml.SequenceNode {
			values = node.Content
		}
		for _, value := range values {
			// An empty address would mean every interface.
			if value.Kind != yaml.ScalarNode || value.Value == "" || flag.Value.Set(value.Value) != nil {
				return fmt.Errorf("%s:%d: bad value for %s", path, value.Line, key)
			}
		}
	}
	return nil
}
