package home

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"toolfunnel/internal/paths"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/proc"
	"toolfunnel/internal/secrets"
)

const (
	maxSourceBytes = 1 << 20
	// commandLimit leaves a person time to unlock their password manager.
	commandLimit = 2 * time.Minute
)

func (h *Home) readSecret(name string) (string, error) {
	value, err := h.Secrets().Get(name)
	switch {
	case errors.Is(err, secrets.ErrNotFound):
		return "", problem.New(MissingSecret, "the secret %s is not stored", name).WithField(name).
			WithAction(problem.SetSecret, name)
	case err != nil:
		return "", fmt.Errorf("reading the secret %s: %w", name, err)
	}
	return value, nil
}

// readFile gives ${file:PATH}. It may be a pipe, as password managers mount them.
func (h *Home) readFile(path string) (string, error) {
	var data []byte
	file, err := os.Open(h.Path(paths.ExpandTilde(path)))
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, maxSourceBytes+1))
	}
	if len(data) > maxSourceBytes {
		err = fmt.Errorf("it is larger than the limit of %d MiB", maxSourceBytes>>20)
	}
	if err == nil && SecretText(data) == "" {
		err = errors.New("it is empty")
	}
	if err != nil {
		return "", problem.New(problem.Invalid, "${file:%s} cannot be read: %w", path, err).
			WithCure("put the value in that file, or correct the path")
	}
	return SecretText(data), nil
}

// readCommand gives ${cmd:LINE}. What a failed one printed on stdout may be part of a secret, and is not quoted.
func (h *Home) readCommand(ctx context.Context, line string) (string, error) {
	command := proc.Shell(line)
	command.Dir = h.Dir
	output, err := proc.Run(ctx, command, nil, proc.Limits{Time: commandLimit, Output: maxSourceBytes})
	switch {
	case err != nil:
	case output.Code != 0:
		err = fmt.Errorf("it exited with code %d", output.Code)
	case SecretText(output.Stdout) == "":
		err = errors.New("it printed nothing")
	default:
		return SecretText(output.Stdout), nil
	}
	stderr := strings.ToValidUTF8(string(output.Stderr[max(0, len(output.Stderr)-2000):]), "")
	return "", problem.New(problem.Failed, "${cmd:%s} gave no value: %w", line, err).
		WithCure("see that it works in a terminal, without asking there").WithStderr(stderr)
}

// SecretText is a value as a file or a program gives it, less the BOM and the white space that ends it.
func SecretText(data []byte) string {
	return strings.TrimRight(strings.TrimPrefix(string(data), "\uFEFF"), " \t\r\n")
}

// withRevisions marks each upstream with the revisions of the secrets that it names.
// It returns previous if that says the same, so that a new secret alone is no change.
func withRevisions(servers *Servers, index secrets.Index, previous *Servers) *Servers {
	marked := &Servers{Expose: servers.Expose}
	changed := previous == nil
	for i, u := range servers.Upstreams {
		entry := *u
		u.EachVariable(func(_, _, variable string) {
			if name, isSecret := strings.CutPrefix(variable, "secret:"); isSecret {
				entry.SecretRevisions += index[name].Revision
			}
		})
		changed = changed || entry.SecretRevisions != previous.Upstreams[i].SecretRevisions
		marked.Upstreams = append(marked.Upstreams, &entry)
	}
	if !changed {
		return previous
	}
	return marked
}
