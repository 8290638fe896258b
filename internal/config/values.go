// Package config fills in a command's flags from variables and from a YAML file whose keys are the flags' names.
// So a setting is declared and checked once, and an error can name its variable or its line.
package config

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
)

const listType = "list"

// A value is a flag that refuses a bad text as it is set.
type value struct {
	set           func(string) error
	setRecord     func(pairs []*yaml.Node) error // nil unless it takes mappings
	kind, initial string
}

func (v *value) Set(text string) error { return v.set(text) }
func (v *value) Type() string          { return v.kind }
func (v *value) String() string        { return v.initial }

// One is a flag with a single value. initial is its default, or "" for none.
func One[T any](to *T, initial string, parse func(string) (T, error)) pflag.Value {
	set := func(text string) (err error) {
		*to, err = parse(text)
		return err
	}
	if initial != "" {
		_ = set(initial) // a constant
	}
	return &value{set: set, kind: "value", initial: initial}
}

// Optional is a flag whose value is nil until it is given.
func Optional[T any](to **T, parse func(string) (T, error)) pflag.Value {
	return One(to, "", func(text string) (*T, error) {
		parsed, err := parse(text)
		return &parsed, err
	})
}

// Many is a flag that may be repeated, or list its values with commas.
func Many[T any](to *[]T, parse func(string) (T, error)) pflag.Value {
	return &value{kind: listType, set: func(text string) error {
		for item := range strings.SplitSeq(text, ",") {
			parsed, err := parse(strings.TrimSpace(item))
			if err != nil {
				return err
			}
			*to = append(*to, parsed)
		}
		return nil
	}}
}

// Records is a list of items that have keys of their own, which declare adds as flags. A file gives them
// as mappings, and a flag or a variable as in "key=1,other=2;key=3".
func Records[T any](to *[]T, declare func(*T, *pflag.FlagSet), check func(T) error) pflag.Value {
	add := func(pairs []*yaml.Node) error {
		var record T
		keys := NewSet()
		declare(&record, keys)
		if err := apply(pairs, keys, keys); err != nil {
			return err
		}
		*to = append(*to, record)
		return check(record)
	}
	return &value{kind: listType, setRecord: add, set: func(text string) error {
		for record := range strings.SplitSeq(text, ";") {
			var pairs []*yaml.Node
			for field := range strings.SplitSeq(record, ",") {
				key, text, _ := strings.Cut(field, "=")
				pairs = append(pairs, &yaml.Node{Value: strings.TrimSpace(key)}, &yaml.Node{Kind: yaml.ScalarNode, Value: text})
			}
			if err := add(pairs); err != nil {
				return err
			}
		}
		return nil
	}}
}

// NewSet returns a set that lists its flags in the order that they were declared.
func NewSet() *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags = false
	return flags
}

// Lend gives a command some flags of another set.
func Lend(from, to *pflag.FlagSet, names ...string) {
	for _, name := range names {
		to.AddFlag(from.Lookup(name))
	}
}

// Between parses a whole number within bounds.
func Between(least, most int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("%q is not a whole number from %d to %d", text, least, most)
		}
		return n, nil
	}
}

// Percent parses a number from 0 to 100.
func Percent(text string) (float64, error) {
	percent, err := strconv.ParseFloat(text, 64)
	if err != nil || !(percent >= 0 && percent <= 100) {
		return 0, fmt.Errorf("%q is not a plain number from 0 to 100", text)
	}
	return percent, nil
}

// Duration parses a duration that is not negative.
func Duration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%q is not %s", text, takes["duration"])
	}
	return d, nil
}

// takes describes pflag's own types, whose errors name Go's parsers.
var takes = map[string]string{
	"bool":     "true or false",
	"float64":  "a plain number, such as 10 or 2.5",
	"uint64":   "a whole number of 0 or more",
	"duration": "a duration such as 40ms, 30s or 24h",
}

// Explain words the error that a flag gave for a text.
func Explain(flag *pflag.Flag, text string, err error) error {
	if wanted := takes[flag.Value.Type()]; err != nil && wanted != "" {
		return fmt.Errorf("%q is not %s", text, wanted)
	}
	return err
}
