package clients

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/edit"
	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/guards"
	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/hooks"
	"toolfunnel/internal/shell"
)

// A movedServer is one that a move took out of its client, and that the client does not have again.
type movedServer struct {
	guards.Server
	id string // of its upstream
}

// isRemoval reports whether an edit took a server of the user's out of its file.
func isRemoval(e serverlist.Edit) bool { return e.Name != entry.OurName }

func (c client) movedServers(files []*edit.File) (moved []movedServer) {
	book := c.records()
	for _, path := range book.Paths() {
		for _, e := range slices.Backward(book[path].Edits) {
			isBack := slices.ContainsFunc(files, func(file *edit.File) bool { return file.Get(e.Name).Exists() })
			isListed := slices.ContainsFunc(moved, func(s movedServer) bool { return s.Name == e.Name })
			if isRemoval(e) && !isBack && !isListed {
				moved = append(moved, movedServer{
					Server: guards.Server{Name: e.Name, Entry: gjson.ParseBytes(e.Entry), Path: path},
					id:     cmp.Or(book[path].MovedTo[e.Name], entry.IDFor(e.Name)),
				})
			}
		}
	}
	slices.Reverse(moved)
	return moved
}

// bringBack puts the moved servers of these names back into the file, and returns the hooks that stood in for
// their client's guards.
func (j *job) bringBack(file *edit.File, names []string) (guardIDs []string, err error) {
	isNamed := func(e serverlist.Edit) bool { return isRemoval(e) && slices.Contains(names, e.Name) }
	if !slices.ContainsFunc(file.Record.Edits, isNamed) {
		return nil, nil
	}
	err = file.WhileUnwrapped(func() error {
		for _, e := range slices.Backward(only(file.Record.Edits, isNamed)) {
			if err := j.undoRemoval(file, e); err != nil {
				return err
			}
		}
		return nil
	})
	file.Record.Edits = slices.DeleteFunc(file.Record.Edits, isNamed)
	for _, name := range names {
		guardIDs = append(guardIDs, file.Record.Guards[name]...)
		delete(file.Record.Guards, name)
		delete(file.Record.MovedTo, name)
	}
	return guardIDs, err
}

func (j *job) undoRemoval(file *edit.File, removal serverlist.Edit) error {
	if file.Get(removal.Name).Exists() {
		return nil // the user has added it again, and theirs is newer
	}
	file.Note("%q goes back to %s.", removal.Name, j.Name)
	return file.TakeBack(j.asItIsNow(file, removal))
}

// recordGuard has the rule go when its server goes back into the client.
func (j *job) recordGuard(c client, rule hooks.Spec) error {
	if j.options.DryRun {
		return nil
	}
	return j.UpdateRecords(j.ctx, func(r *edit.Record) {
		for name, id := range r.MovedTo {
			if r.Client == c.ID && guards.IsOn(rule, id) {
				r.Guards[name] = append(slices.Clip(r.Guards[name]), rule.ID)
			}
		}
	})
}

// removeHooks removes those of the hooks that are still there.
func (j *job) removeHooks(ids []string) {
	for _, id := range ids {
		if findHook(j.snapshot(), id) != nil && !j.options.DryRun {
			j.fail(j.ops.RemoveHook(context.WithoutCancel(j.ctx), id))
		}
	}
}

// asItIsNow puts into a moved server's entry the tokens that its upstream has now, and names what else has changed.
func (j *job) asItIsNow(file *edit.File, removal serverlist.Edit) serverlist.Edit {
	id := cmp.Or(file.Record.MovedTo[removal.Name], entry.IDFor(removal.Name))
	moved, unreadable := entry.Upstream(j.Machine, j.Client, id, "", gjson.ParseBytes(removal.Entry))
	u, err := j.snapshot().Servers.Find(id)
	if unreadable != nil || err != nil || u.IsInPlace() {
		return removal
	}
	if launchWithoutTokens(u) != launchWithoutTokens(moved) {
		file.Note("It is as it was before the move. The upstream %s has been edited since, and is now: %s", id, startLine(u))
	}
	if len(moved.Credentials()) == 0 || u.Command != moved.Command || hostOf(u) != hostOf(moved) {
		return removal
	}
	u, err = (&secretReader{Store: j.ops.Home.Secrets()}).fill(u)
	if err != nil {
		file.Note("It has the token that it was moved with, since the current one cannot be read: %v.", err)
		return removal
	}
	current := credentialsByPlace(u)
	for place, old := range credentialsByPlace(moved) {
		if now := current[place]; now != "" && now != old {
			if changed, ok := removal.Replacing(old, now); ok {
				removal = changed
				file.Note("It has the token that replaced its own in ToolFunnel.")
			}
		}
	}
	return removal
}

// startLine shows what an upstream starts or dials, with the names of its variables and without its tokens.
func startLine(u *home.Upstream) string {
	u = u.ReplaceCredentials(func(string, string) string { return "…" })
	line := cmp.Or(u.URL, shell.Join(append([]string{u.Command}, u.Args...)))
	if names := slices.Concat(slices.Sorted(maps.Keys(u.Env)), slices.Sorted(maps.Keys(u.Headers))); len(names) > 0 {
		return fmt.Sprintf("`%s`, with %s", line, strings.Join(names, ", "))
	}
	return "`" + line + "`"
}

func hostOf(u *home.Upstream) string {
	_, rest, _ := strings.Cut(u.URL, "://")
	return rest[:strings.IndexAny(rest+"/", "/?")]
}

// credentialsByPlace names each credential by what it stands for, and its turn among those alike.
func credentialsByPlace(u *home.Upstream) map[string]string {
	found := map[string]string{}
	u.ReplaceCredentials(func(label, credential string) string {
		found[ops.FreeName(label, func(place string) bool { return found[place] != "" })] = credential
		return credential
	})
	return found
}
