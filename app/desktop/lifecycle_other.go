//go:build (desktop || dev || bindings) && !(darwin && cgo && (desktop || dev))

package desktop

// obeySystem has nothing to do outside macOS.
func (w *window) obeySystem(bool) {}
