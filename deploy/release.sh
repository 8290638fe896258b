#!/usr/bin/env bash
# Builds the release archives and their checksums in dist/. It needs Go, git, tar and zip.
#   deploy/release.sh                every platform
#   deploy/release.sh linux/arm64    the named ones
set -euo pipefail
cd "$(dirname "$0")/.."

platforms=("$@")
[ $# -gt 0 ] || platforms=({linux,darwin,windows}/{amd64,arm64})
version=$(git describe --tags --always --dirty)

rm -rf dist
for platform in "${platforms[@]}"; do
	name=klms-$version-${platform/\//-}
	mkdir -p "dist/$name"
	git ls-files README.md CHANGELOG.md 'LICENSE*' configs deploy docs | tar -cT - | tar -x -C "dist/$name"
	CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} \
		go build -trimpath -ldflags="-s -w -X main.release=$version" -o "dist/$name/" ./cmd/klms
	case $platform in
	windows/*) (cd dist && zip -qr "$name.zip" "$name") ;;
	*) tar -czf "dist/$name.tar.gz" -C dist "$name" ;;
	esac
	rm -r "dist/$name"
done
cd dist
shasum -a 256 klms-* | tee SHA256SUMS
