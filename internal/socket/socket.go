// Package socket is how the processes of one home reach each other: by a socket or pipe that only their user can open.
package socket

// Dir is the folder of a home that holds its sockets and their locks.
const Dir = "run"

// App is the name of the desktop app's address.
const App = "app"

// suffix sets any other address apart from the app's, which gateways of any version must find.
func suffix(name string) string {
	if name == App {
		return ""
	}
	return "/" + name
}
