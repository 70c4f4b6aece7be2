package health

import (
	"slices"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/registry"
)

// checkInstalled goes by what the registry said when the user last asked it.
func (c *Checker) checkInstalled(r *Report, s *home.Snapshot) {
	if s.Settings.RegistryURL != "" {
		r.Add(Warning, "setting", "registryUrl", registry.CheckURL(s.Settings.RegistryURL))
	}
	standings := registry.Of(c.Home).Standings()
	for _, u := range s.Servers.Upstreams {
		standing := standings.Of(u)
		if err := standing.Problem(u); err != nil && standing.Status == registry.Deleted {
			r.addSwitched(u.IsEnabled(), Problem, "upstream", u.ID, err)
		} else if err != nil {
			r.addSwitched(u.IsEnabled(), Warning, "upstream", u.ID, err)
		}
		isReported := func(f Finding) bool { return f.Subject == u.ID && f.Problem.Code == home.BundleGone }
		if err := c.Home.MissingBundle(u); err != nil && !slices.ContainsFunc(r.Faults(), isReported) {
			r.addSwitched(u.IsEnabled(), Problem, "upstream", u.ID, err)
		}
	}
}
