package oauth

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"toolfunnel/internal/problem"
)

// callback is the page on this computer that the browser comes back to.
type callback struct {
	address   *url.URL
	listeners []net.Listener
	server    http.Server
}

func listenForCallback(settings Settings) (*callback, error) {
	address, err := settings.callback()
	if err != nil {
		return nil, err
	}
	host := address.Hostname()
	byName := strings.EqualFold(host, "localhost")
	if byName {
		host = "127.0.0.1"
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, cmp.Or(address.Port(), "0")))
	if err != nil {
		return nil, problem.Of(err).WithField("oauth.callbackPort").
			WithCure(`free the port, or change it in "callbackPort" or "redirectUri"`)
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	address.Host = net.JoinHostPort(address.Hostname(), port)
	c := &callback{address: address, listeners: []net.Listener{listener}}
	if byName { // a browser may take the name for either address
		if second, err := net.Listen("tcp", "[::1]:"+port); err == nil {
			c.listeners = append(c.listeners, second)
		}
	}
	return c, nil
}

// serve gives the first answer with the right state to finish, and sends its outcome.
func (c *callback) serve(state, upstream string, finish func(url.Values) error) <-chan error {
	outcome := make(chan error, 1)
	var once sync.Once
	c.server.ReadHeaderTimeout = 10 * time.Second
	c.server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		ours := subtle.ConstantTimeCompare([]byte(query.Get("state")), []byte(state)) == 1
		if r.URL.Path != cmp.Or(c.address.Path, "/") || !ours {
			http.Error(w, "This is not the sign-in that ToolFunnel is waiting for.", http.StatusNotFound)
			return
		}
		once.Do(func() {
			err := finish(query)
			outcome <- err
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			switch {
			case errors.Is(err, errRevokedWithOld):
				fmt.Fprintln(w, "The server has ended the earlier sign-in. Please sign in once more, in the next tab.")
			case err != nil:
				http.Error(w, "Signing in failed: "+err.Error(), http.StatusBadRequest)
			default:
				fmt.Fprintf(w, "ToolFunnel is signed in to %s. You can close this tab.\n", upstream)
			}
		})
	})
	for _, listener := range c.listeners {
		go func() { _ = c.server.Serve(listener) }() // it ends at close
	}
	return outcome
}

// close lets the page reach the browser, but does not wait on its spare connections.
func (c *callback) close() {
	grace, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.server.Shutdown(grace)
	_ = c.server.Close()
	for _, listener := range c.listeners {
		listener.Close()
	}
}
