//go:build bindings && !desktop && !dev

// The build that generates the page's bindings shows nothing, and so needs no C compiler.

package tray

func register(func())                            {}
func unregister()                                {}
func setIcon([]byte)                             {}
func addSeparator()                              {}
func addItem(item, bool) (item, <-chan struct{}) { return nil, nil }
