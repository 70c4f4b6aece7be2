package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/registry"
	"toolfunnel/gateway/registry/bundle"
	"toolfunnel/gateway/registry/recipe"
	"toolfunnel/internal/markdown"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/timeout"
)

// copyPatience is how long a registry may take over an entry that the copy has too.
const copyPatience = 3 * time.Second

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
		ctx, cancel = timeout.Context(ctx, copyPatience, errors.New("it is slow"))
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

// FreeID suggests an id for a server.
func (o Ops) FreeID(offer *recipe.Offer) string {
	servers := o.Home.Snapshot().Servers
	return FreeName(recipe.ShortName(offer.Name), func(id string) bool { return servers.Index(id) >= 0 })
}

// Upgradable returns an entry for an order to replace. With fromRegistry, it must have come from the home's.
func (o Ops) Upgradable(ctx context.Context, id string, fromRegistry bool) (*home.Upstream, error) {
	u, err := o.Upstream(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case u.Installed == nil:
		return nil, problem.InField("id", "%s was added by hand, so its versions are unknown", id).
			WithAction(problem.EditUpstream, id)
	case fromRegistry && u.Installed.Registry == "":
		return nil, problem.InField("id", "%s came from a file", id).
			WithAction(problem.Upgrade, id, "--from", "FILE")
	case fromRegistry && u.Installed.Registry != registry.Of(o.Home).URL:
		return nil, problem.InField("registryUrl",
			"%s came from the registry at %s, and in another its name may be a stranger's",
			id, u.Installed.Registry).WithCure("set registryUrl to that address")
	}
	return &u, nil
}

// Successor is the way by which an offer upgrades an entry.
func Successor(offer *recipe.Offer, u *home.Upstream) (*recipe.Way, error) {
	if offer.Name != u.Installed.Name {
		return nil, problem.InField("from", "that is %s, but %s is %s", offer.Name, u.ID, u.Installed.Name).
			WithCure("add it as a server of its own")
	}
	way := offer.Successor(u.Installed)
	if way == nil {
		return nil, problem.InField("via", "version %s no longer has the %s that %s uses", offer.Version,
			u.Installed.Via, u.ID).
			WithCure("add it anew, in another way")
	}
	return way, way.Problem
}

// Plan says what Install would write, and refuses what it would refuse for any reason but a missing answer or runtime.
func (o Ops) Plan(order recipe.Order) (*recipe.Plan, error) {
	offer := order.Offer
	switch {
	case offer.Status == registry.Deleted:
		return nil, problem.New(registry.Withdrawn, "the registry has deleted %s, which is often for malware", offer.Name)
	case order.Way.Download != "" && order.Way.Problem == nil:
		return nil, problem.InField("via", "its bundle must be fetched first").
			WithCure("run `toolfunnel upstreams add --registry %s`", offer.Name)
	case order.Replaces == nil && o.Home.Snapshot().Servers.Index(order.ID) >= 0:
		return nil, taken("an upstream", order.ID)
	}
	inUse := slices.Collect(maps.Keys(o.Home.Secrets().Index()))
	plan, err := order.Plan(func(key string) string {
		name := freeSecretName(order.ID+"."+key, inUse)
		inUse = append(inUse, name)
		return name
	})
	if err != nil {
		return nil, err
	}
	if offer.Status == registry.Deprecated {
		plan.Notes = append(plan.Notes, strings.TrimSpace("Its publisher has deprecated it. "+offer.StatusMessage))
	}
	return plan, nil
}

// Install carries out an order that a person has seen, whole or not at all. It returns the entry as written.
func (o Ops) Install(ctx context.Context, order recipe.Order) (written *home.Upstream, err error) {
	plan, err := o.Plan(order)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(unanswered(plan), order.Way.Runtime()); err != nil {
		return nil, err
	}
	var stored []string
	defer func() {
		if err != nil && !o.DryRun {
			for _, name := range stored {
				_ = o.Home.Secrets().Remove(name) // one that stays does no harm
			}
			o.releaseBundle(&plan.Upstream)
		}
	}()
	for name, value := range plan.Secrets {
		if err := o.SetManagedSecret(name, value); err != nil {
			return nil, err
		}
		stored = append(stored, name)
	}
	if err := o.unpack(ctx, order.Way); err != nil {
		return nil, err
	}
	err = o.writeKeepingTokensOut(&plan.Upstream, func(entry *home.Upstream) (err error) {
		if order.Replaces == nil {
			written, err = o.AddUpstream(ctx, *entry, nil)
			return err
		}
		written = entry
		return o.UpdateUpstream(ctx, *order.Replaces, *entry)
	})
	if err != nil || o.DryRun {
		return written, err
	}
	r := registry.Of(o.Home)
	r.Discard(order.Way.Bundle)
	if order.Offer.Registry != "" { // the next check mends a cache that cannot be written
		_ = r.Remember(written.Installed, registry.Standing{Status: order.Offer.Status, Message: order.Offer.StatusMessage})
	}
	if order.Replaces != nil {
		o.releaseBundle(order.Replaces)
	}
	return written, nil
}

func unanswered(plan *recipe.Plan) error {
	if len(plan.Missing) == 0 {
		return nil
	}
	var keys []string
	for _, input := range plan.Missing {
		keys = append(keys, input.Key)
	}
	return problem.InField(recipe.AnswerField(keys[0]), "it needs a value for %s", strings.Join(keys, ", "))
}

// BundleDir is the folder of an upstream's unpacked bundle, or "". It is never one outside home.BundlesDir.
func BundleDir(h *home.Home, u *home.Upstream) string {
	if u.Installed == nil {
		return ""
	}
	folder := u.Installed.Folder
	if !filepath.IsLocal(folder) || strings.ContainsAny(folder, `/\.`) {
		return ""
	}
	return h.Path(home.BundlesDir + "/" + folder)
}

// bundleUsers names the upstreams that run from a bundle's folder, also in an entry that was copied by hand.
func (o Ops) bundleUsers(folder string) (ids []string) {
	for _, u := range o.Home.Snapshot().Servers.Upstreams {
		uses := u.Installed != nil && u.Installed.Folder == folder
		u.MapText(func(_, _, text string) string {
			uses = uses || strings.Contains(text, home.BundlesDir+"/"+folder)
			return text
		})
		if uses {
			ids = append(ids, u.ID)
		}
	}
	return ids
}

// unpack leaves a folder that is in use as it is: its name holds the bundle's hash.
func (o Ops) unpack(ctx context.Context, way *recipe.Way) error {
	if way.Bundle == nil || o.DryRun {
		return nil
	}
	dir := o.Home.Path(home.BundlesDir + "/" + way.Folder)
	if _, err := os.Stat(dir); err == nil && len(o.bundleUsers(way.Folder)) > 0 {
		return nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return way.Bundle.Unpack(ctx, dir, way.Programs)
}

// releaseBundle removes the files of an entry that has gone or been replaced, unless another runs from them.
func (o Ops) releaseBundle(gone *home.Upstream) {
	dir := BundleDir(o.Home, gone)
	if dir == "" || o.Home.Snapshot().Unread(home.ServersFile) != nil {
		return
	}
	users := o.bundleUsers(gone.Installed.Folder)
	if o.DryRun && slices.Equal(users, []string{gone.ID}) {
		o.note("Its bundle's files go too.")
	}
	if o.DryRun || len(users) > 0 {
		return
	}
	if err := os.RemoveAll(dir); err != nil {
		o.note(fmt.Sprintf("Its bundle's files stay until you delete %s: %v", dir, err))
	}
	_ = os.Remove(filepath.Dir(dir)) // only if it is empty
}
