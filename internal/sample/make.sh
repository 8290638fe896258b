#!/bin/sh
# Writes sample.flac. Needs espeak-ng and sox.
set -eu
cd "$(dirname "$0")"
espeak-ng -v en-us+f3 -s 155 --stdout \
	"This voice is coded once, in layers. Slide the rate down, and the server cuts its sharpest sounds first." |
	sox -R -t wav - -C 8 -b 16 -D sample.flac gain -6 rate 16000 norm -6
