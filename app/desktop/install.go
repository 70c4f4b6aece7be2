package desktop

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"toolfunnel/app/link"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/gateway/registry"
	"toolfunnel/gateway/registry/recipe"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/sandbox"
)

// opened is the offer in the install dialog. It is kept here, so that what is installed is what was shown.
type opened struct {
	handle   int
	offer    *recipe.Offer
	ways     []*recipe.Way // with their bundles, once those are fetched
	replaces string        // the id of the upstream to upgrade
}

// Wanted names a server to install: by one of Name, File and Text. To upgrade, it may give only Replaces.
type Wanted struct {
	Name     string `json:"name,omitempty"`
	Version  string `json:"version,omitempty"` // of Name; without it, the latest
	File     string `json:"file,omitempty"`
	Text     string `json:"text,omitempty"`
	Replaces string `json:"replaces,omitempty"`
	// Second asks for another copy. Otherwise a new version of an installed server upgrades that.
	Second bool `json:"second,omitempty"`
}

// Published is a version of a server, for the install dialog.
type Published struct {
	Handle      int      `json:"handle"`
	Name        string   `json:"name"`
	Version     string   `json:"version"`
	Description string   `json:"description"`
	Publisher   string   `json:"publisher"` // empty for a file, whose name nobody has checked
	ID          string   `json:"id"`
	Replaces    string   `json:"replaces"` // the version
	Ways        []Way    `json:"ways"`
	Best        string   `json:"best"`
	Notes       []string `json:"notes"` // on where it was read
}

// Way is a package or a remote of an offer.
type Way struct {
	Key       string         `json:"key"`
	Kind      string         `json:"kind"`
	Package   string         `json:"package"`
	Inputs    []recipe.Input `json:"inputs"`
	Unfetched bool           `json:"unfetched"`
	SHA256    string         `json:"sha256"`
	Problem   *problem.Error `json:"problem,omitempty"`
}

func shownWay(w *recipe.Way) Way {
	shown := Way{
		Key: w.Key, Kind: w.Kind, Package: w.Package, Inputs: w.Inputs,
		Unfetched: w.Download != "", Problem: problem.Of(w.Problem),
	}
	if w.Bundle != nil {
		shown.SHA256 = w.Bundle.SHA256
	}
	return shown
}

// IsOffer reports whether a pasted text is for Open.
func (r *Registry) IsOffer(text string) bool { return ops.IsOffer(text) }

// Open reads an offer, as a job, in place of the last one.
func (r *Registry) Open(job string, wanted Wanted) (Published, error) {
	ctx, end := r.begin(job)
	defer end()
	var notes []string
	o := r.ops
	o.Note = func(sentence string) { notes = append(notes, sentence) }
	offer, err := findOffer(ctx, o, wanted)
	if err != nil {
		return Published{}, err
	}
	next := opened{offer: offer, ways: slices.Clone(offer.Ways), replaces: wanted.Replaces}
	if !wanted.Second {
		next.replaces = cmp.Or(next.replaces, o.OtherVersion(offer))
	}
	shown := Published{
		Name: offer.Name, Version: offer.Version, Description: offer.Description, ID: o.FreeID(offer),
		Best: offer.Best().Key, Notes: notes,
	}
	if offer.Registry != "" {
		shown.Publisher, _, _ = strings.Cut(offer.Name, "/")
	}
	if next.replaces != "" {
		old, err := o.Upgradable(ctx, next.replaces, offer.Registry != "")
		if err != nil {
			return Published{}, err
		}
		switch way, err := ops.Successor(offer, old); {
		case err == nil:
			next.ways = []*recipe.Way{way}
			shown.ID = old.ID
			shown.Replaces = old.Installed.Version
			shown.Best = way.Key
		case wanted.Replaces == "":
			next.replaces = ""
		default:
			return Published{}, err
		}
	}
	for _, way := range next.ways {
		shown.Ways = append(shown.Ways, shownWay(way))
	}
	r.offerMu.Lock()
	defer r.offerMu.Unlock()
	if ctx.Err() != nil { // a later one may be open by now
		return Published{}, errClosed
	}
	next.handle = r.opened.handle + 1
	r.opened = next
	shown.Handle = next.handle
	return shown, nil
}

func findOffer(ctx context.Context, o ops.Ops, wanted Wanted) (*recipe.Offer, error) {
	switch {
	case wanted.File != "":
		return ops.OfferInFile(wanted.File, "")
	case wanted.Text != "":
		return o.OfferIn(ctx, wanted.Text)
	case wanted.Replaces == "":
		return o.OfferNamed(ctx, wanted.Name+"@"+wanted.Version)
	}
	old, err := o.Upgradable(ctx, wanted.Replaces, true)
	if err != nil {
		return nil, err
	}
	return o.NextVersion(ctx, old, wanted.Version)
}

var errClosed = &problem.Error{Code: problem.Stale, Message: "this server is no longer open", Cure: "open it again"}

// Choices is the install dialog's form.
type Choices struct {
	Handle  int               `json:"handle"`
	Way     string            `json:"way"`
	ID      string            `json:"id"`
	Answers map[string]string `json:"answers"`
	Untried bool              `json:"untried,omitempty"` // as in ops.UpgradeOptions
	// Confined, if set, says whether a new server gets a sandbox, whatever the default.
	Confined *bool `json:"confined,omitempty"`
}

// orderOf reads the entry to upgrade afresh, so that an edit made while the form is open is kept.
func (r *Registry) orderOf(c Choices) (order recipe.Order, err error) {
	r.offerMu.Lock()
	defer r.offerMu.Unlock()
	at := slices.IndexFunc(r.opened.ways, func(w *recipe.Way) bool { return w.Key == c.Way })
	if c.Handle != r.opened.handle || at < 0 {
		return recipe.Order{}, errClosed
	}
	order = recipe.Order{Offer: r.opened.offer, Way: r.opened.ways[at], ID: strings.TrimSpace(c.ID), Answers: c.Answers}
	if c.Confined != nil {
		order.Sandbox = func(_, proposed *home.Sandbox) (*home.Sandbox, error) {
			if !*c.Confined {
				return nil, nil
			}
			return proposed, nil
		}
	}
	if r.opened.replaces != "" {
		order.Replaces, err = r.ops.Upgradable(r.ctx, r.opened.replaces, order.Offer.Registry != "")
	}
	return order, err
}

// FetchBundle downloads and checks a way's bundle, as a job, and returns the way with the bundle's own questions.
func (r *Registry) FetchBundle(job string, c Choices) (Way, error) {
	ctx, end := r.begin(job)
	defer end()
	order, err := r.orderOf(c)
	if err != nil {
		return Way{}, err
	}
	fetched, err := r.ops.FetchBundle(ctx, order.Way)
	if err != nil {
		return Way{}, err
	}
	r.offerMu.Lock()
	defer r.offerMu.Unlock()
	if at := slices.Index(r.opened.ways, order.Way); at >= 0 {
		r.opened.ways[at] = fetched
	}
	return shownWay(fetched), nil
}

// Close forgets an offer, and removes what was downloaded for it.
func (r *Registry) Close(handle int) {
	r.offerMu.Lock()
	defer r.offerMu.Unlock()
	if handle == r.opened.handle {
		for _, way := range r.opened.ways {
			registry.Of(r.home).Discard(way.Bundle)
		}
		r.opened = opened{handle: handle}
	}
}

// InstallPlan is what Install would do.
type InstallPlan struct {
	Command string         `json:"command"`
	Notes   []string       `json:"notes"`
	Kept    []string       `json:"kept"`    // the inputs that have a value from the version before
	Missing []string       `json:"missing"` // and those that still need one
	Runtime *problem.Error `json:"runtime,omitempty"`
	// Confined says that it runs in a sandbox, and MayConfine that the person can choose.
	Confined   bool `json:"confined"`
	MayConfine bool `json:"mayConfine"`
}

// Preview plans the form as it stands.
func (r *Registry) Preview(c Choices) (InstallPlan, error) {
	order, err := r.orderOf(c)
	if err != nil {
		return InstallPlan{}, err
	}
	plan, err := r.ops.Plan(order)
	if err != nil {
		return InstallPlan{}, err
	}
	preview := InstallPlan{
		Command: plan.Command(), Notes: plan.Notes, Kept: plan.Kept, Runtime: problem.Of(order.Way.Runtime()),
	}
	preview.Confined = plan.Upstream.Sandbox != nil
	isChoice := order.Replaces == nil && order.Way.Kind != recipe.Remote && order.Way.Kind != recipe.OCI
	preview.MayConfine = isChoice && (preview.Confined || sandbox.Check() == nil || c.Confined != nil)
	for _, input := range plan.Missing {
		preview.Missing = append(preview.Missing, input.Key)
	}
	return preview, nil
}

// Install writes the form, as a job, and returns what that took along.
func (r *Registry) Install(job string, c Choices) ([]string, error) {
	ctx, end := r.begin(job)
	defer end()
	order, err := r.orderOf(c)
	if err != nil {
		return nil, err
	}
	return r.write(false, func(o ops.Ops) error {
		if order.Replaces == nil {
			_, err := o.Install(ctx, order)
			return err
		}
		stop := func(id string) bool { return link.Stop(r.home.Dir, id) }
		_, err := o.Upgrade(ctx, order, ops.UpgradeOptions{Untried: c.Untried, ProjectDir: projectDir(), Stop: stop})
		return err
	})
}

// FirstStart is how an upstream's first start went.
type FirstStart struct {
	Tried      bool `json:"tried"` // it was not if it is switched off, or the person did not wait
	Tools      int  `json:"tools"`
	Unreviewed int  `json:"unreviewed"`
}

// Try lists an upstream, as a job. It shares the start that the tab makes, since two first runs of npx can collide.
func (r *Registry) Try(job, id string) (FirstStart, error) {
	ctx, end := r.begin(job)
	defer end()
	m := r.member(id)
	if m == nil || m.Config().IsInPlace() || r.home.Snapshot().Settings.Paused {
		return FirstStart{}, nil
	}
	select {
	case <-ctx.Done():
		return FirstStart{}, nil
	case <-m.Relist():
	}
	status := m.Status()
	if status.Problem != nil {
		return FirstStart{}, r.changed(status.Problem)
	}
	changes, err := r.health.Changes(id)
	return FirstStart{Tried: status.Listed, Tools: status.Tools, Unreviewed: len(changes)}, r.changed(err)
}
