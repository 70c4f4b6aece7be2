package registry

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

// standingsFile is apart from the copy, which has only the latest versions and is too large to read for every check.
const standingsFile = Dir + "/installed.json"

const parallelChecks = 6

// Withdrawn is the problem of an installed version that is deprecated or deleted.
const Withdrawn problem.Code = "withdrawn"

// Standing is what the registry last said of an installed version. It is zero if it has not been asked.
type Standing struct {
	Status  string `json:"status,omitzero"`
	Message string `json:"statusMessage,omitzero"`
	// Upgrade is the registry's latest version, if that is another.
	Upgrade string `json:"upgrade,omitzero"`
}

// Standings has them for the installed servers.
type Standings map[string]Standing

func keyOf(installed *home.Installed) string {
	return installed.Registry + " " + installed.Name + "@" + installed.Version
}

// Of gives an upstream's standing.
func (s Standings) Of(u *home.Upstream) Standing {
	if u.Installed == nil {
		return Standing{}
	}
	return s[keyOf(u.Installed)]
}

// Problem says that a version is deprecated or deleted, or is nil.
func (s Standing) Problem(u *home.Upstream) error {
	if s.Status != Deprecated && s.Status != Deleted {
		return nil
	}
	var why string
	if s.Message != "" {
		why = " (" + s.Message + ")"
	}
	fault := problem.New(Withdrawn, "the registry marks %s %s as %s%s", u.Installed.Name, u.Installed.Version,
		s.Status, why)
	switch {
	case s.Upgrade != "":
		return fault.WithAction(problem.Upgrade, u.ID, "--to", s.Upgrade)
	case s.Status == Deleted:
		return fault.WithCure("that is often for malware, so remove it unless you trust it")
	}
	return fault.WithCure("look for its successor")
}

// Installed has the upstreams that came from this registry, by their servers' names.
func (r Registry) Installed() map[string][]*home.Upstream {
	byName := map[string][]*home.Upstream{}
	for _, u := range r.home.Snapshot().Servers.Upstreams {
		if u.Installed != nil && u.Installed.Registry == r.URL {
			byName[u.Installed.Name] = append(byName[u.Installed.Name], u)
		}
	}
	return byName
}

// Standings reads what the last Check found.
func (r Registry) Standings() Standings {
	standings := Standings{}
	data, err := os.ReadFile(r.home.Path(standingsFile))
	if err != nil || rawjson.Unmarshal(data, &standings) != nil || standings == nil {
		return Standings{}
	}
	return standings
}

// Remember records the standing of a version that has just been installed.
func (r Registry) Remember(installed *home.Installed, standing Standing) error {
	standings := r.Standings()
	standings[keyOf(installed)] = standing
	return jsonfile.WriteAtomic(r.home.Path(standingsFile), rawjson.Marshal(standings))
}

// Prune forgets the standings of versions that are no longer installed.
func (r Registry) Prune() {
	all, used := r.Standings(), Standings{}
	for _, u := range r.home.Snapshot().Servers.Upstreams {
		if standing := all.Of(u); standing != (Standing{}) {
			used[keyOf(u.Installed)] = standing
		}
	}
	switch path := r.home.Path(standingsFile); len(used) { // it is only a cache
	case len(all):
	case 0:
		_ = os.Remove(path)
	default:
		_ = jsonfile.WriteAtomic(path, rawjson.Marshal(used))
	}
}

// Check asks the registry about each server that was installed from it.
func (r Registry) Check(ctx context.Context) error {
	c, err := r.connect()
	if err != nil {
		return err
	}
	defer c.close()
	return c.check(ctx)
}

func (c *client) check(ctx context.Context) (failure error) {
	standings := c.Standings()
	var mu sync.Mutex // guards standings and failure
	var checks sync.WaitGroup
	slots := make(chan struct{}, parallelChecks)
	installed := c.Installed()
	for _, upstreams := range installed {
		for _, u := range upstreams {
			checks.Go(func() {
				slots <- struct{}{}
				standing, err := c.standing(ctx, u.Installed)
				<-slots
				mu.Lock()
				defer mu.Unlock()
				failure = cmp.Or(failure, err)
				if err == nil {
					standings[keyOf(u.Installed)] = standing
				}
			})
		}
	}
	checks.Wait()
	if len(installed) == 0 {
		return nil
	}
	return errors.Join(failure, jsonfile.WriteAtomic(c.home.Path(standingsFile), rawjson.Marshal(standings)))
}

func (c *client) standing(ctx context.Context, installed *home.Installed) (s Standing, err error) {
	own, err := c.version(ctx, installed.Name, Latest)
	if own != nil && own.Version != installed.Version {
		if own.Status != Deleted {
			s.Upgrade = own.Version
		}
		own, err = c.version(ctx, installed.Name, installed.Version)
	}
	if err != nil {
		return s, err
	}
	if own == nil { // a registry hides what it has deleted, but any wrong address gives a 404 too
		_, err = c.list(ctx, map[string][]string{"search": {installed.Name}})
		s.Status = Deleted
		return s, err
	}
	s.Status = own.Status
	s.Message = own.Message
	return s, nil
}
