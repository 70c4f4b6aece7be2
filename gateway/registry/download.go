package registry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"toolfunnel/gateway/registry/bundle"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/timeout"
)

const downloadsDir = Dir + "/downloads"

// Download fetches a bundle, and keeps it only if it passes every check. The hash is 64 hex digits.
func (r Registry) Download(ctx context.Context, address, hash string) (*bundle.Bundle, error) {
	dir := r.home.Path(downloadsDir)
	target := filepath.Join(dir, hash+".mcpb")
	if kept, err := bundle.Open(target, hash); err == nil {
		return kept, nil
	}
	removeOld(dir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	defer os.Remove(dir) // only if it is empty
	file, err := os.CreateTemp(dir, ".download-*")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(r.fetchInto(ctx, file, address), file.Close()); err != nil {
		return nil, err
	}
	checked, err := bundle.Open(file.Name(), hash)
	if err != nil {
		return nil, err
	}
	checked.File = target
	return checked, jsonfile.Rename(file.Name(), target)
}

// Discard removes a bundle's file, if it is one that Download made.
func (r Registry) Discard(b *bundle.Bundle) {
	if dir := r.home.Path(downloadsDir); b != nil && filepath.Dir(b.File) == dir {
		_ = os.Remove(b.File) // removeOld gets what stays
		_ = os.Remove(dir)
	}
}

// removeOld is for downloads that were neither installed nor discarded.
func removeOld(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > 24*time.Hour {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// idleTimeoutWriter gives a transfer its time limit afresh with every piece.
type idleTimeoutWriter struct {
	io.Writer
	limit *timeout.Timer
}

func (w idleTimeoutWriter) Write(data []byte) (int, error) {
	w.limit.Restart()
	return w.Writer.Write(data)
}

func (r Registry) fetchInto(ctx context.Context, file io.Writer, address string) error {
	c, err := r.connect()
	if err != nil {
		return err
	}
	defer c.close()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limit := timeout.AfterFunc(answerLimit, func() { cancel(fmt.Errorf("no data arrived for %v", answerLimit)) })
	defer limit.Stop()
	failed := func(cause error) error {
		return problem.New(problem.Failed, "the bundle could not be fetched from %.200s: %w", address, cause).
			WithCure("try again later")
	}
	response, err := c.request(ctx, address)
	if err != nil {
		return failed(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return failed(fmt.Errorf("the answer was %d %s", response.StatusCode, http.StatusText(response.StatusCode)))
	}
	if response.ContentLength > bundle.MaxPacked {
		return bundle.TooLarge()
	}
	if _, err := io.Copy(idleTimeoutWriter{file, limit}, io.LimitReader(response.Body, bundle.MaxPacked+1)); err != nil {
		return failed(err)
	}
	return nil
}
