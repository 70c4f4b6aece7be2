package desktop

import (
	"context"
	"fmt"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/gateway/ops/health"
	"toolfunnel/internal/problem"
)

// Settings is the Settings tab.
type Settings struct{ *core }

// notServing is the problem of a port that has been saved, and cannot be listened on.
const notServing problem.Code = "not-serving"

// Values returns every setting. An empty or zero one has its default.
func (s Settings) Values() ops.Settings { return ops.SettingsOf(s.home.Snapshot()) }

// Set changes the settings that are given, and no others. With dryRun, it says whom that would shut out.
func (s Settings) Set(changes ops.Settings, dryRun bool) ([]string, error) {
	return s.write(dryRun, func(o ops.Ops) error {
		for _, sentence := range health.ShutOut(changes, s.hub.Clients()) {
			o.Note(sentence)
		}
		if err := o.Configure(s.ctx, changes); err != nil || dryRun {
			return err
		}
		s.http.follow()
		if _, failure := s.http.state(); failure != nil && changes.HTTPPort != nil {
			return problem.New(notServing, "it is saved, but the HTTP server is down: %w", failure)
		}
		return nil
	})
}

// ResetFile starts a config file afresh, and returns where the old one is kept, if there was one.
func (s Settings) ResetFile(name string) (string, error) {
	backup, err := s.ops.ResetFile(s.ctx, name)
	return backup, s.changed(err)
}

// OpenHome shows the config home in the file manager.
func (s Settings) OpenHome() error { return s.toolkit.openFolder(s.home.Dir) }

// Revision differs whenever the config files, the secrets or the clients' files have changed.
func (s Settings) Revision() string {
	now := s.fingerprint()
	stamps := []home.Stamp{now.auth, now.authDir}
	for _, file := range now.snapshot.ConfigFiles() {
		stamps = append(stamps, home.StampOf(s.home.Path(file)))
	}
	return home.Key(fmt.Sprint(stamps), now.clientFiles)
}

// Check is `toolfunnel doctor`, as a job with a step for each upstream.
func (s Settings) Check(job string) []health.Finding {
	ctx, end := s.begin(job)
	defer end()
	report := s.health.Probe(ctx, projectDir(), func(ctx context.Context, id string) (context.Context, func(error)) {
		ctx, skip := context.WithCancel(ctx)
		s.showStep(job, Step{Name: id, State: "running", skip: skip})
		return ctx, func(err error) {
			defer skip()
			state := "done"
			if err != nil && ctx.Err() != nil {
				state = "skipped"
			} else if err != nil {
				state = "failed"
			}
			s.showStep(job, Step{Name: id, State: state})
		}
	})
	s.readClients()
	s.announce(homeChanged)
	return s.withOwnChecks(report)
}
