#!/bin/sh
# Retrains every table from a folder of speech. Run it from the repository's root.
# Each stage codes the speech with the tables of those before it, so the entropy
# tables are counted again once the side information has changed.
set -eu
for stage in qmf spectrum pitch entropy intensity entropy abwe; do
	echo "$stage"
	go run ./codec/internal/train "$stage" "${1:?name a folder of speech}"
done
