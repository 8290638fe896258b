package link

import (
	"errors"
	"fmt"
	"strings"
)

// ParsePattern reads a loss pattern from a text file. It passes over white space,
// and over what a byte order mark or UTF-16 adds to the digits.
func ParsePattern(text []byte) (string, error) {
	const ignored = " \t\r\n\x00\xef\xbb\xbf\xff\xfe"
	pattern := make([]byte, 0, len(text))
	for offset, b := range text {
		if b == '0' || b == '1' {
			pattern = append(pattern, b)
		} else if strings.IndexByte(ignored, b) < 0 {
			return "", fmt.Errorf("byte %d is %q: a loss pattern holds only 0 and 1", offset, b)
		}
	}
	if len(pattern) == 0 {
		return "", errors.New("the loss pattern is empty")
	}
	return string(pattern), nil
}
