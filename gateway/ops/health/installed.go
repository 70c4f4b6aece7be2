package health

import (
	"os"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/gateway/registry"
	"toolfunnel/internal/problem"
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
		dir := ops.BundleDir(c.Home, u)
		if dir == "" {
			continue
		}
		if _, err := os.Stat(dir); err != nil {
			command := "toolfunnel upstreams upgrade " + u.ID
			if u.Installed.Registry == "" {
				command += " --from FILE"
			}
			r.addSwitched(u.IsEnabled(), Problem, "upstream", u.ID,
				problem.New(problem.NotFound, "its bundle's files are gone from %s", dir).WithCure("run `%s`", command))
		}
	}
}
