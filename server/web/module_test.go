package web

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"os"
	"sync"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
)

const stale = "the shipped module disagrees with the native code: run `go generate ./server/web`"

// Compiling takes seconds, so the tests share one runtime for the life of the process.
var (
	runtime = sync.OnceValue(func() wazero.Runtime {
		r := wazero.NewRuntime(context.Background())
		wasi_snapshot_preview1.MustInstantiate(context.Background(), r)
		return r
	})
	compile = sync.OnceValues(func() (wazero.CompiledModule, error) {
		packed, err := files.Open("assets/klms/klms.wasm.gz")
		if err != nil {
			return nil, err
		}
		unpacker, err := gzip.NewReader(packed)
		if err != nil {
			return nil, err
		}
		code, err := io.ReadAll(unpacker)
		if err != nil {
			return nil, err
		}
		return runtime().CompileModule(context.Background(), code)
	})
)

// A module is an instance of the shipped WebAssembly, used as pipeline.js uses it.
type module struct {
	t        *testing.T
	instance api.Module
	exports  map[string]api.Function
}

func newModule(t *testing.T) *module {
	t.Helper()
	compiled, err := compile()
	require.NoError(t, err)
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions("_initialize").WithStderr(os.Stderr)
	instance, err := runtime().InstantiateModule(t.Context(), compiled, config)
	require.NoError(t, err)
	t.Cleanup(func() { _ = instance.Close(context.Background()) })
	return &module{t, instance, map[string]api.Function{}}
}

// call takes arguments of type int, float64 or bool.
func (m *module) call(name string, args ...any) int {
	m.t.Helper()
	if m.exports[name] == nil {
		m.exports[name] = m.instance.ExportedFunction(name)
		require.NotNil(m.t, m.exports[name], stale)
	}
	stack := make([]uint64, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case int:
			stack[i] = uint64(arg)
		case float64:
			stack[i] = api.EncodeF64(arg)
		case bool:
			if arg {
				stack[i] = 1
			}
		}
	}
	results, err := m.exports[name].Call(m.t.Context(), stack...)
	require.NoError(m.t, err)
	return int(api.DecodeI32(append(results, 0)[0]))
}

// view returns the module's memory at the address that an export gives.
func view[T any](m *module, address string, length int) []T {
	m.t.Helper()
	var element T
	memory, ok := m.instance.Memory().Read(uint32(m.call(address)), uint32(length)*uint32(unsafe.Sizeof(element)))
	require.True(m.t, ok)
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(memory))), length)
}

func (m *module) samples(length int) []float32 { return view[float32](m, "samplesAddress", length) }
func (m *module) write(message []byte) int {
	return copy(view[byte](m, "bytesAddress", len(message)), message)
}
func (m *module) read(length int) []byte { return bytes.Clone(view[byte](m, "bytesAddress", length)) }
