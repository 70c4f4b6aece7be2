package ops

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"toolfunnel/gateway/registry"
	"toolfunnel/gateway/registry/bundle"
	"toolfunnel/gateway/registry/recipe"
	"toolfunnel/internal/markdown"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/timeout"
)

// copyTimeout is how long a registry may take over an entry that the copy has too.
const copyTimeout = 3 * time.Second

// OfferNamed finds NAME or NAME@VERSION in the registry. The copy stands in for one that is slow or down.
func (o Ops) OfferNamed(ctx context.Context, reference string) (*recipe.Offer, error) {
	r := registry.Of(o.Home)
	name, version, _ := strings.Cut(reference, "@")
	if !registry.IsName(name) {
		return nil, problem.InField("registry", "%.200q is not a server's whole name, which is like com.example/notes", name).
			WithAction(problem.SearchRegistry)
	}
	kept := r.Find(name)
	if kept != nil && version != "" && version != registry.Latest && version != kept.Version {
		kept = nil
	}
	if kept != nil {
		var cancel context.CancelFunc
		ctx, cancel = timeout.Context(ctx, copyTimeout, errors.New("it is slow"))
		defer cancel()
	}
	record, err := r.Fetch(ctx, name, cmp.Or(version, registry.Latest))
	if kept != nil && problem.Is(err, registry.Unreachable) {
		o.note("The registry gave no answer, so this is the entry as it was last copied.")
		return r.Offer(kept)
	}
	if err != nil {
		return nil, err
	}
	return r.Offer(record)
}

// IsOffer reports whether a text is for OfferIn, and not a snippet of a client's settings.
func IsOffer(text string) bool {
	return nameInLink(text) != "" || recipe.IsServerJSON(firstBlock(text))
}

func firstBlock(text string) []byte { return []byte(markdown.Blocks(text)[0]) }

func nameInLink(text string) string {
	_, name, _ := strings.Cut(strings.TrimSpace(text), "mcp/by-name/")
	name, _ = url.PathUnescape(name)
	if !strings.HasPrefix(strings.TrimSpace(text), "vscode") || !registry.IsName(name) {
		return ""
	}
	return name
}

// OfferIn reads a server.json, or follows an install link that only names a server.
func (o Ops) OfferIn(ctx context.Context, text string) (*recipe.Offer, error) {
	if name := nameInLink(text); name != "" {
		return o.OfferNamed(ctx, name)
	}
	return recipe.FromServerJSON(firstBlock(text))
}

// IsBundle reports whether a file's name is a bundle's.
func IsBundle(file string) bool {
	return slices.Contains([]string{".mcpb", ".dxt", ".zip"}, strings.ToLower(filepath.Ext(file)))
}

// OfferInFile reads a bundle, which must have the hash if one is given, or a server.json.
func OfferInFile(name, hash string) (*recipe.Offer, error) {
	if IsBundle(name) {
		checked, err := bundle.Open(name, hash)
		if err != nil {
			return nil, err
		}
		return recipe.FromBundle(checked)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, recipe.MaxEntryBytes+1))
	if err != nil {
		return nil, err
	}
	return recipe.FromServerJSON(data)
}

// FetchBundle returns a way that can be planned: for a bundle in a registry, that takes its download.
func (o Ops) FetchBundle(ctx context.Context, way *recipe.Way) (*recipe.Way, error) {
	if way.Download == "" || way.Problem != nil {
		return way, way.Problem
	}
	r := registry.Of(o.Home)
	fetched, err := r.Download(ctx, way.Download, way.SHA256)
	if err == nil {
		way, err = way.WithBundle(fetched)
	}
	if err != nil {
		r.Discard(fetched)
	}
	return way, err
}
