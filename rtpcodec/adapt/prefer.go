package adapt

import (
	"regexp"
	"slices"
	"strings"
)

var klmsFormat = regexp.MustCompile(`(?im)^a=rtpmap:(\d+) KLMS/48000\b`)

// Prefer rewrites a remote offer so that KLMS comes first wherever it is listed, and has
// no format parameters. pion answers with an offer's own order and parameters, so its
// answer to the result chooses KLMS, and agrees to nothing that it does not know.
func Prefer(offer string) string {
	sections := strings.Split(offer, "\nm=")
	for i, section := range sections {
		match := klmsFormat.FindStringSubmatch(section)
		if i == 0 || match == nil {
			continue
		}
		format, lines := match[1], strings.Split(section, "\n")
		const firstFormat = 3 // after the kind, the port and the protocol
		media := strings.TrimSpace(lines[0])
		if fields := strings.Fields(media); len(fields) > firstFormat {
			if at := slices.Index(fields[firstFormat:], format); at > 0 {
				fields = slices.Insert(slices.Delete(fields, firstFormat+at, firstFormat+at+1), firstFormat, format)
				lines[0] = strings.Replace(lines[0], media, strings.Join(fields, " "), 1)
			}
		}
		lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "a=fmtp:"+format+" ") })
		sections[i] = strings.Join(lines, "\n")
	}
	return strings.Join(sections, "\nm=")
}
