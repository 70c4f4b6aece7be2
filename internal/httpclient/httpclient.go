// Package httpclient is how we reach remote servers and their authorization
// servers: through the user's proxy, and trusting the user's own CAs.
package httpclient

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"os"
	"time"

	"toolfunnel/internal/problem"
)

// DialLimit bounds connecting, and the TLS handshake.
const DialLimit = 10 * time.Second

// UserAgent replaces Go's own, which some firewalls refuse.
const UserAgent = "toolfunnel"

// Most MCP clients run on Node, so this is where users already name their company's CA.
const nodeCAs = "NODE_EXTRA_CA_CERTS"

// NewTransport also trusts the certificates in caFile, unless that is empty.
func NewTransport(caFile string) (*http.Transport, error) {
	roots, err := trusted(caFile)
	if err != nil {
		return nil, err
	}
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: DialLimit}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: roots},
		TLSHandshakeTimeout: DialLimit,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     time.Minute,
		// Without pings, every call would go on waiting on a connection that died in the computer's sleep.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}, nil
}

// Do makes one request. The header may be nil, and may name the Host. Every error is a *url.Error.
func Do(
	ctx context.Context, client *http.Client, method, address string, header http.Header, body []byte,
) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("User-Agent", UserAgent)
	maps.Copy(req.Header, header)
	req.Host = cmp.Or(header.Get("Host"), req.Host)
	return client.Do(req)
}

// trusted returns nil for just the system's.
func trusted(caFile string) (*x509.CertPool, error) {
	extra := os.Getenv(nodeCAs)
	if caFile == "" && extra == "" {
		return nil, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if err := addCAs(roots, extra); err != nil {
		slog.Warn("ignoring "+nodeCAs+", as Node does", "cause", err)
	}
	if err := addCAs(roots, caFile); err != nil {
		return nil, problem.InField("caFile", `its "caFile" cannot be used: %w`, err).
			WithCure("name a file of PEM certificates")
	}
	return roots, nil
}

func addCAs(roots *x509.CertPool, file string) error {
	if file == "" {
		return nil
	}
	data, err := os.ReadFile(file)
	if err == nil && !roots.AppendCertsFromPEM(data) {
		err = errors.New(file + " holds no certificate")
	}
	return err
}

// Untrusted reports whether a request failed on the server's certificate, and so was never sent.
func Untrusted(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted
}

// Explain adds the cure to an upstream's error that is about a certificate, and returns any other as it is.
func Explain(err error) error {
	if !Untrusted(err) {
		return err
	}
	return problem.InField("caFile", "%w", err).
		WithCure(`if it has a private CA, name that certificate's PEM file in the upstream's "caFile", or in %s`, nodeCAs)
}

// StartsWithObject reports whether a body opens like a JSON object, whatever its label. It takes nothing from it.
func StartsWithObject(resp *http.Response) bool {
	body := bufio.NewReader(resp.Body)
	resp.Body = struct {
		io.Reader
		io.Closer
	}{body, resp.Body}
	first, _ := body.Peek(1) // the next read meets the same error
	return string(first) == "{"
}
