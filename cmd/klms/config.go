package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
)

const (
	variablePrefix = "KLMS_"
	maxConfigBytes = 1 << 20
)

// load fills in the settings that the command line left alone: from the environment, or else from the file.
func (s *settings) load() error {
	var errs []error
	s.flags.VisitAll(func(flag *pflag.Flag) {
		name := variableFor(flag.Name)
		if text := strings.TrimSpace(os.Getenv(name)); text != "" && !flag.Changed {
			flag.Changed = true
			if err := flag.Value.Set(text); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", name, err))
			}
		}
	})
	if len(errs) > 0 || s.configFile == "" {
		return errors.Join(errs...)
	}
	document, err := readMapping(s.configFile)
	if err != nil {
		return err
	}
	if line, err := applyMapping(s.flags, document); err != nil {
		return fmt.Errorf("%s:%d: %w", s.configFile, line, err)
	}
	return nil
}

func variableFor(flag string) string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// unknownVariables are not errors, because other programs set them too: Kubernetes does for a service named klms.
func (s *settings) unknownVariables() (names []string) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if rest, ours := strings.CutPrefix(name, variablePrefix); ours && s.flags.Lookup(flagFor(rest)) == nil {
			names = append(names, name)
		}
	}
	return names
}

func flagFor(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "-")) }

// readMapping returns a YAML file's keys and values in turn.
func readMapping(path string) ([]*yaml.Node, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	limited := &io.LimitedReader{R: file, N: maxConfigBytes}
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
			return nil, fmt.Errorf("%s:%d: each setting must look like \"listen: 127.0.0.1:8080\"", path, root.Line)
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

// applyMapping returns the line of the first error.
func applyMapping(flags *pflag.FlagSet, pairs []*yaml.Node) (line int, err error) {
	overridden := newSettings().flags // takes the values that are only to be checked
	seen := map[string]int{}
	for ; len(pairs) > 0; pairs = pairs[2:] {
		key, line := pairs[0].Value, pairs[0].Line
		flag := flags.Lookup(key)
		switch meant := strings.TrimLeft(flagFor(key), "-"); {
		case flag == nil && flags.Lookup(meant) != nil:
			return line, fmt.Errorf("unknown key %q; write it as %q", key, meant)
		case flag == nil || key == "config":
			return line, fmt.Errorf("unknown key %q; the keys are the flags that klms serve --help lists", key)
		case seen[key] > 0:
			return line, fmt.Errorf("%s is already set on line %d", key, seen[key])
		case flag.Changed:
			flag = overridden.Lookup(key)
		}
		seen[key] = line
		values := pairs[1:2]
		if isList(flag.Value) && values[0].Kind == yaml.SequenceNode {
			values = values[0].Content
		}
		for _, value := range values {
			if err := setFromYAML(flag.Value, value); err != nil {
				return value.Line, fmt.Errorf("%s: %w", key, err)
			}
		}
	}
	return 0, nil
}

// A structuredValue is a repeatable flag whose items the file may give as mappings.
type structuredValue interface{ SetYAML(*yaml.Node) error }

func isList(value pflag.Value) bool {
	_, structured := value.(structuredValue)
	return structured || value.Type() == listType
}

func setFromYAML(value pflag.Value, node *yaml.Node) error {
	if node.Alias != nil {
		node = node.Alias
	}
	switch structured, ok := value.(structuredValue); {
	case ok && node.Kind == yaml.MappingNode:
		return structured.SetYAML(node)
	case node.Kind != yaml.ScalarNode:
		return errors.New("it takes a plain value; put quotes around one with brackets or a colon at its end")
	case node.Tag == "!!null" || strings.TrimSpace(node.Value) == "":
		return errors.New("it has no value; give one, or remove the line")
	}
	return value.Set(strings.TrimSpace(node.Value))
}
