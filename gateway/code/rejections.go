package code

import (
	"reflect"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
	"modernc.org/quickjs"
)

// trackRejections has the engine assign a promise to the global hostRejected when it is rejected with
// no handler, and to hostHandled when it gets one after that. The engine has this hook, but its Go
// wrapper does not offer it, so we set it as the wrapper sets its own.
func trackRejections(vm *quickjs.VM) {
	runtime := reflect.ValueOf(vm).Elem().FieldByName("runtime").Elem().FieldByName("cRuntime").Uint()
	tracker := onRejection
	lib.XJS_SetHostPromiseRejectionTracker(nil, uintptr(runtime), *(*uintptr)(unsafe.Pointer(&tracker)), 0)
}

func onRejection(tls *libc.TLS, ctx uintptr, promise, _ lib.TJSValue, isHandled int32, _ uintptr) {
	name := "hostRejected"
	if isHandled != 0 {
		name = "hostHandled"
	}
	cName, err := libc.CString(name)
	if err != nil {
		panic(err) // out of memory, which ends the worker and fails its program
	}
	defer libc.Xfree(tls, cName)
	global := lib.XJS_GetGlobalObject(tls, ctx)
	defer lib.XFreeValue(tls, ctx, global)
	lib.XJS_SetPropertyStr(tls, ctx, global, cName, lib.XDupValue(tls, ctx, promise))
}
