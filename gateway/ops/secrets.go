package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/filelock"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/secrets"
)

// AddSecret is SetSecret for a name that must be new.
func (o Ops) AddSecret(name, value string) error {
	if _, err := o.Home.Secrets().Get(name); err == nil {
		return problem.New(problem.Exists, "a secret with the name %q is stored already", name).WithField("name").
			WithCure("choose another name, or replace that one")
	}
	return o.SetSecret(name, value)
}

// SetSecret stores a value for ${secret:NAME}. Upstreams that run with the old one are replaced.
func (o Ops) SetSecret(name, value string) error {
	return o.setSecret(name, value, o.Home.Secrets().Set)
}

// SetManagedSecret is SetSecret for a token that we take out of an entry. It goes when no entry names it any more.
func (o Ops) SetManagedSecret(name, value string) error {
	return o.setSecret(name, value, o.Home.Secrets().SetManaged)
}

func (o Ops) setSecret(name, value string, set func(name, value string) error) error {
	if err := secrets.CheckName(name); err != nil {
		return err
	}
	if value == "" {
		return problem.InField("value", "the value is empty")
	}
	return o.perform(func() error { return set(name, value) }, "secret_set", "id", name)
}

// RemoveSecret deletes a value.
func (o Ops) RemoveSecret(name string) error {
	for _, id := range SecretUsers(o.Home.Snapshot(), name) {
		o.note("The upstream %s refers to it, and cannot start without it.", id)
	}
	return o.perform(func() error { return o.Home.Secrets().Remove(name) }, "secret_remove", "id", name)
}

// UseSecretStore keeps secrets and sign-ins in secrets.Keychain or secrets.File from now on, and moves them there.
func (o Ops) UseSecretStore(kind string) (moved int, err error) {
	store := o.Home.Secrets()
	leavesKeychain := kind == secrets.File && store.Kind() == secrets.Keychain
	unreached := leavesKeychain && store.Available() != nil
	if o.DryRun {
		return 0, nil
	}
	moved, err = store.Use(kind)
	if err != nil {
		return moved, err
	}
	if unreached {
		o.note("No keychain answered. If one holds secrets of this home, do this again where it does, to move them too.")
	}
	o.audit("secret_store", "store", kind, "moved", moved)
	return moved, nil
}

// SecretUsers names the upstreams that refer to a secret.
func SecretUsers(snapshot *home.Snapshot, name string) (ids []string) {
	for _, u := range snapshot.Servers.Upstreams {
		if slices.Contains(Sources(u), "secret:"+name) {
			ids = append(ids, u.ID)
		}
	}
	return ids
}

// releaseSecrets follows the edit or removal of the entry before. Of its secrets
// that nothing names any more, those that we made go, and the user's own stay.
func (o Ops) releaseSecrets(before, after *home.Upstream) {
	index := o.Home.Secrets().Index()
	for _, variable := range Sources(before) {
		name, isSecret := strings.CutPrefix(variable, "secret:")
		others := slices.DeleteFunc(SecretUsers(o.Home.Snapshot(), name), func(id string) bool { return id == before.ID })
		if !isSecret || len(others) > 0 || slices.Contains(Sources(after), variable) {
			continue
		}
		if !index[name].Managed {
			o.note("Its secret %s stays stored, and nothing else uses it.", name)
			continue
		}
		quiet := o
		quiet.Note = nil
		if err := quiet.RemoveSecret(name); err != nil && !errors.Is(err, secrets.ErrNotFound) {
			o.note("Its secret %s stays until `toolfunnel secrets remove %[1]s` succeeds: %v", name, err)
		} else {
			o.note("Its secret %s goes too.", name)
		}
	}
}

// WriteWithoutTokens moves the credentials that stand in u to the secret store,
// and calls write with an entry that refers to them. If that fails, they are taken out again.
func (o Ops) WriteWithoutTokens(u *home.Upstream, write func(*home.Upstream) error) error {
	if len(u.Credentials()) == 0 {
		return write(u)
	}
	if o.DryRun {
		return o.storeTokensAndWrite(u, write)
	}
	// Two at once would choose the same names, and the one that fails would take away the other's secrets.
	return filelock.With(context.Background(), o.Home.Path(tokensLock), "the secrets", func() error {
		return o.storeTokensAndWrite(u, write)
	})
}

const tokensLock = ".tokens.lock"

func (o Ops) storeTokensAndWrite(u *home.Upstream, write func(*home.Upstream) error) error {
	inUse, err := o.Home.Secrets().List()
	if err != nil {
		return err
	}
	nameOf := map[string]string{}
	clean := u.ReplaceCredentials(func(label, credential string) string {
		if nameOf[credential] == "" {
			nameOf[credential] = freeSecretName(u.ID+"."+label, inUse)
			inUse = append(inUse, nameOf[credential])
		}
		return "${secret:" + nameOf[credential] + "}"
	})
	values := map[string]string{}
	for credential, name := range nameOf {
		values[name] = credential
	}
	return o.withSecrets(values, func() error { return write(clean) })
}

// withSecrets stores values under new names for write to refer to. If that fails, they are taken out again.
func (o Ops) withSecrets(values map[string]string, write func() error) (err error) {
	var stored []string
	defer func() {
		if err != nil && !o.DryRun {
			for _, name := range stored {
				_ = o.Home.Secrets().Remove(name) // one that stays does no harm
			}
		}
	}()
	for name, value := range values {
		if err := o.SetManagedSecret(name, value); err != nil {
			return err
		}
		stored = append(stored, name)
	}
	return write()
}

func freeSecretName(wanted string, inUse []string) string {
	wanted = strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII || secrets.CheckName(string(r)) != nil {
			return '-'
		}
		return r
	}, wanted)
	return FreeName(wanted[:min(len(wanted), 100)], func(name string) bool { return slices.Contains(inUse, name) })
}

// AddUpstreamKeepingTokensOut is AddUpstream that stores the entry's credentials as secrets, where there is a store.
func (o Ops) AddUpstreamKeepingTokensOut(
	ctx context.Context, u home.Upstream, expose []home.Exposure,
) (added *home.Upstream, err error) {
	err = o.writeKeepingTokensOut(&u, func(entry *home.Upstream) (err error) {
		added, err = o.AddUpstream(ctx, *entry, expose)
		return err
	})
	return added, err
}

// UpdateUpstreamKeepingTokensOut is the same for UpdateUpstream.
func (o Ops) UpdateUpstreamKeepingTokensOut(ctx context.Context, before, after home.Upstream) error {
	return o.writeKeepingTokensOut(&after, func(entry *home.Upstream) error {
		return o.UpdateUpstream(ctx, before, *entry)
	})
}

func (o Ops) writeKeepingTokensOut(u *home.Upstream, write func(*home.Upstream) error) error {
	if err := o.WriteWithoutTokens(u, write); !problem.Is(err, secrets.Unavailable) {
		return err
	}
	if err := write(u); err != nil {
		return err
	}
	sentence := fmt.Sprintf("No secret store is available, so its token stands in clear in %s.", home.ServersFile)
	if o.Via != ViaUI { // the window has buttons for these, in Settings
		sentence += " To change that, unlock the keychain or run `toolfunnel secrets use file`, " +
			"and then `toolfunnel secrets collect`."
	}
	o.note("%s", sentence)
	return nil
}

// CollectTokens moves the credentials that stand in clear in any entry to the secret store, and names those entries.
func (o Ops) CollectTokens(ctx context.Context) (ids []string, err error) {
	snapshot := o.Home.Snapshot()
	if err := snapshot.Unread(home.ServersFile); err != nil {
		return nil, err
	}
	for _, u := range snapshot.Servers.Upstreams {
		if u.Problem != nil || len(u.Credentials()) == 0 {
			continue
		}
		err := o.WriteWithoutTokens(u, func(clean *home.Upstream) error { return o.UpdateUpstream(ctx, *u, *clean) })
		if err != nil {
			return ids, fmt.Errorf("the upstream %q: %w", u.ID, err)
		}
		ids = append(ids, u.ID)
	}
	return ids, nil
}
