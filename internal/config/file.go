package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
)

const (
	maxFileBytes = 1 << 20
	// fileFlag names the file, and so is no key in it.
	fileFlag = "config"
)

// FromFile sets the flags that are not yet changed, and returns how many keys the file has. spare is
// a second set of the same flags. It takes the values that are overridden, so that they are checked too.
func FromFile(path string, flags, spare *pflag.FlagSet) (keys int, err error) {
	pairs, err := readPairs(path)
	if err != nil {
		return 0, err
	}
	err = apply(pairs, flags, spare)
	if at, ok := errors.AsType[lineError](err); ok {
		return 0, fmt.Errorf("%s:%d: %w", path, at.line, err)
	}
	return len(pairs) / 2, err
}

// A lineError knows its line.
type lineError struct {
	error
	line int
}

// at gives err a node's line, unless it has one from deeper in the file.
func at(node *yaml.Node, err error) error {
	if _, placed := errors.AsType[lineError](err); placed {
		return err
	}
	return lineError{err, node.Line}
}

// readPairs returns a YAML file's keys and values in turn.
func readPairs(path string) ([]*yaml.Node, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	limited := &io.LimitedReader{R: file, N: maxFileBytes}
	var pairs []*yaml.Node
	for decoder := yaml.NewDecoder(limited); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case limited.N == 0:
			return nil, fmt.Errorf("%s: a configuration file must be under 1 MiB", path)
		case errors.Is(err, io.EOF):
			return pairs, nil
		case err != nil:
			return nil, fmt.Errorf("%s: %w; look there, and on the line above, for a tab, a no-break space or a stray mark", path, withLine(err))
		}
		root := document.Content[0]
		if root.Kind != yaml.MappingNode && root.Tag != "!!null" {
			return nil, fmt.Errorf("%s:%d: each setting must look like \"talkers: 3\", with a plain space after the colon", path, root.Line)
		}
		pairs = append(pairs, root.Content...)
	}
}

// withLine adds what the YAML library leaves out of an error on the first line.
func withLine(err error) error {
	text := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.HasPrefix(text, "found ") || strings.HasPrefix(text, "mapping ") {
		text = "line 1: " + text
	}
	return errors.New(text)
}

func apply(pairs []*yaml.Node, flags, spare *pflag.FlagSet) error {
	seen := map[string]bool{}
	for ; len(pairs) > 0; pairs = pairs[2:] {
		key := pairs[0].Value
		flag := flags.Lookup(key)
		switch {
		case flag == nil || key == fileFlag:
			return at(pairs[0], unknownKey(key, flags))
		case seen[key]:
			return at(pairs[0], fmt.Errorf("%s is given twice", key))
		case flag.Changed:
			flag = spare.Lookup(key)
		}
		seen[key] = true
		items := []*yaml.Node{resolve(pairs[1])}
		if flag.Value.Type() == listType && items[0].Kind == yaml.SequenceNode {
			items = items[0].Content
		}
		for _, item := range items {
			if err := set(flag, resolve(item)); err != nil {
				return at(item, fmt.Errorf("%s: %w", key, err))
			}
		}
	}
	return nil
}

func resolve(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

func unknownKey(key string, flags *pflag.FlagSet) error {
	if meant := strings.TrimLeft(flagFor(key), "-"); meant != fileFlag && flags.Lookup(meant) != nil {
		return fmt.Errorf("unknown key %q; write it as %q", key, meant)
	}
	var keys []string
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != fileFlag {
			keys = append(keys, flag.Name)
		}
	})
	return fmt.Errorf("unknown key %q; the keys are %s", key, strings.Join(keys, ", "))
}

func set(flag *pflag.Flag, node *yaml.Node) error {
	text := strings.TrimSpace(node.Value)
	var on bool
	switch ours, _ := flag.Value.(*value); {
	case ours != nil && ours.setRecord != nil && node.Kind == yaml.MappingNode:
		return ours.setRecord(node.Content)
	case node.Kind != yaml.ScalarNode:
		return errors.New("it takes a plain value; put quotes around one with brackets or a colon at its end")
	case node.Tag == "!!null" || text == "":
		return errors.New("it has no value; give one, or leave it out")
	case flag.Value.Type() == "bool" && node.Decode(&on) == nil: // YAML also has yes, no, on and off
		text = strconv.FormatBool(on)
	}
	return Explain(flag, text, flag.Value.Set(text))
}
