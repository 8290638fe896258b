//go:build system && linux

package systemtest

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// buildImage builds the Dockerfile with no registry: the builder is this machine's shell, and its Go is mounted.
const buildImage = `
	root=$1/builder
	mkdir -p $root/tmp $root/etc/ssl/certs
	cp /etc/ssl/certs/ca-certificates.crt $root/etc/ssl/certs/
	for program in /bin/sh /bin/mkdir; do
		cp --parents -L $program $(ldd $program | grep -o '/[^ ]*') $root
	done
	builder=$(buildah from scratch)
	buildah copy $builder $root / >&2
	buildah config --env PATH=/goroot/bin:/bin --env GOMODCACHE=/modules --env GOCACHE=/cache --env GOPROXY=off $builder
	buildah commit -q $builder localhost/builder >&2
	go -C $2 mod download
	buildah bud --isolation chroot --pull-never --format docker --build-arg BUILDER=localhost/builder --build-arg VERSION=v0.0.0-test \
		-v "$(go env GOROOT):/goroot:ro" -v "$(go env GOMODCACHE):/modules" -v "$(go env GOCACHE):/cache" -t localhost/klms $2 >&2
	buildah from localhost/klms`

func TestImage(t *testing.T) {
	store := t.TempDir()
	t.Setenv("CONTAINERS_STORAGE_CONF", store+"/storage.conf")
	require.NoError(t, os.WriteFile(store+"/storage.conf", fmt.Appendf(nil, "[storage]\ndriver=%q\ngraphroot=%q\nrunroot=%q\n", "vfs", store+"/graph", store+"/run"), 0o600))
	container := sh(t, buildImage, store, repository)
	size, err := strconv.Atoi(strings.Fields(sh(t, `du -sb "$(buildah mount $1)"`, container))[0])
	require.NoError(t, err)
	t.Logf("the image has %.1f MB", float64(size)/1e6)
	assert.LessOrEqual(t, size, 30_000_000)

	sh(t, siteScript, t.Name())
	s := site(t.Name())
	// buildah runs a command as the image's user and with its variables, but knows no entry point.
	inspect := func(format string) string {
		return sh(t, `buildah inspect --type image --format "$1" localhost/klms | tr -d '[]'`, format)
	}
	run := func(line string) *process {
		command := strings.Fields(line)
		return start(t, append([]string{"nsenter", "--net=/run/netns/" + t.Name() + "-container", "buildah", "run", "--isolation", "chroot", "--network", "host", container}, command...)...)
	}
	n := awaitNode(t, run(inspect("{{.Docker.Config.Entrypoint}} {{.Docker.Config.Cmd}}")))
	pid := sh(t, `ip netns exec $1-container ss -Hltnp sport 8080 | grep -oP 'pid=\K\d+'`, t.Name())
	defer sh(t, `kill $1 && tail --pid $1 -s 0.1 -f /dev/null`, pid)
	assert.Equal(t, "65532", sh(t, `stat -c %u /proc/$1`, pid))
	assert.Equal(t, "ok", run(inspect("{{slice .Docker.Config.Healthcheck.Test 1}}")).succeeds(t))
	assert.Contains(t, run("klms version").succeeds(t), "v0.0.0-test")

	minted := run("klms token --room lobby --url http://192.168.1.2:8080").succeeds(t)
	s.call(t, "host", n.printedLink(), "lan", minted)
}
