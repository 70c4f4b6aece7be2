package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"toolfunnel/app/clients"
	"toolfunnel/app/doctor"
	"toolfunnel/app/link"
	"toolfunnel/gateway"
	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/ops"
	"toolfunnel/gateway/ops/health"
	"toolfunnel/gateway/pool"
)

// checker examines the home as its gateways have seen it. The caller must call done.
func (e *env) checker() (_ *health.Checker, done func()) {
	client := e.client()
	return &health.Checker{
		Home: e.home,
		Catalog: sync.OnceValue(func() *catalog.Catalog {
			for _, m := range client.Catalog().Members {
				m.Adopt()
			}
			return client.Catalog()
		}),
		Clients: sync.OnceValue(func() []gateway.ClientStatus { return e.answering(link.Running(e.home.Dir)) }),
	}, client.Close
}

func (e *env) answering(running []gateway.ClientStatus, silent int) []gateway.ClientStatus {
	if silent > 0 {
		e.notef("Gateways that run but do not answer, and so are left out: %d.", silent)
	}
	return running
}

func (e *env) checkClients(withOffers bool) (report health.Report) {
	manager, err := clients.New(e.home.Dir)
	if err != nil {
		report.Add(health.Warning, "client", "any", err)
		return report
	}
	manager.ProjectDir = gateway.ProjectDir()
	statuses := manager.List()
	report = doctor.Clients(e.home.Snapshot(), statuses)
	if withOffers {
		report = append(report, doctor.Offers(e.home, statuses)...)
	}
	return report
}

// printFindings ends a command with those that have something to say, and with 1 if one is a problem.
func (e *env) printFindings(report health.Report, whole any) error {
	for _, finding := range report {
		if !e.asJSON && finding.Detail != "" {
			e.printf("%-8s %s %s: %s\n", finding.Level, finding.Kind, finding.Subject,
				strings.ReplaceAll(finding.Detail, "\n", "\n         "))
		}
	}
	problems := report.Count(health.Problem)
	err := e.done(nil, whole, "%d checks in %s. Problems: %d. Warnings: %d.", len(report), e.home.Dir, problems,
		report.Count(health.Warning))
	if err == nil && problems > 0 {
		return exitCode(1)
	}
	return err
}

// noteFindings tells of the faults in something that has just been written.
func (e *env) noteFindings(report health.Report) {
	for _, finding := range report.Faults() {
		e.notef("%s %s: %s", finding.Level, finding.Subject, finding.Detail)
	}
}

func (e *env) doctorCommand() *cobra.Command {
	cmd := e.command("doctor", "Check every file, interpreter, upstream, hook and client", cobra.NoArgs,
		func(ctx context.Context, _ []string) error {
			checker, done := e.checker()
			defer done()
			stop := e.progress("Checking, and starting each upstream once")
			report := append(checker.Probe(ctx, gateway.ProjectDir(), nil), e.checkClients(true)...)
			stop()
			return e.printFindings(report, report)
		})
	cmd.Long = cmd.Short + ", and say how to fix what is wrong. It exits with 1 if there is a problem."
	return cmd
}

type statusReport struct {
	State     string                 `json:"state"` // "serving", "paused" or "refusing"
	Clients   []gateway.ClientStatus `json:"clients"`
	Upstreams []upstreamStatus       `json:"upstreams"`
	Findings  health.Report          `json:"findings"`
}

type upstreamStatus struct {
	ID        string   `json:"id"`
	State     string   `json:"state"`
	Tools     int      `json:"tools"`
	RunningIn []string `json:"runningIn"`
	InPlaceIn []string `json:"inPlaceIn,omitzero"`
}

func (e *env) statusCommand() *cobra.Command {
	cmd := e.command("status", "Show the running clients and upstreams, and what needs attention", cobra.NoArgs,
		func(context.Context, []string) error {
			checker, done := e.checker()
			defer done()
			report := append(checker.Look(), e.checkClients(false)...)
			status := statusOf(checker, e.ops.Placements())
			status.Findings = report.Faults()
			if !e.asJSON {
				if err := e.printStatus(status); err != nil {
					return err
				}
			}
			return e.printFindings(report, status)
		})
	cmd.Long = cmd.Short + ". It starts nothing, and exits with 1 if there is a problem."
	return cmd
}

func statusOf(checker *health.Checker, placements map[string][]ops.Placement) statusReport {
	all := checker.Catalog()
	status := statusReport{State: "serving"}
	if checker.Refusal() != nil {
		status.State = "refusing"
	} else if all.Settings.Paused {
		status.State = "paused"
	}
	for _, client := range checker.Clients() {
		if health.IsAIClient(client) {
			status.Clients = append(status.Clients, client)
		}
	}
	states := checker.Upstreams(all)
	for _, id := range all.Servers.IDs() {
		row := upstreamStatus{
			ID: id, State: states[id].State, Tools: states[id].Tools, InPlaceIn: ops.ClientsOf(placements[id]),
		}
		for _, instance := range states[id].Instances {
			if instance.State == pool.Running {
				row.RunningIn = append(row.RunningIn, instanceName(instance))
			}
		}
		status.Upstreams = append(status.Upstreams, row)
	}
	return status
}

func instanceName(instance health.Instance) string {
	name := cmp.Or(instance.Client.Name, "an unnamed client")
	if instance.PID == 0 {
		return name
	}
	return fmt.Sprintf("%s (pid %d%s)", name, instance.PID, when(instance.Host != 0, ", shared"))
}

// oneForEachRun leaves out the further processes that a client has started for its servers in place.
func oneForEachRun(running []gateway.ClientStatus) (runs []gateway.ClientStatus) {
	for _, client := range running {
		if !slices.ContainsFunc(runs, func(other gateway.ClientStatus) bool { return other.Session == client.Session }) {
			runs = append(runs, client)
		}
	}
	return runs
}

func (e *env) printStatus(status statusReport) error {
	e.printf("ToolFunnel is %s.\n\n", status.State)
	err := table(e, oneForEachRun(status.Clients), "No client is running.", "CLIENT VIA PROFILE SINCE PROJECT",
		func(c gateway.ClientStatus) []string {
			return []string{c.Name, c.Transport, cmp.Or(c.Profile, "-"), c.Since.Local().Format(time.DateTime), c.ProjectDir}
		})
	e.printf("\n")
	err = cmp.Or(err, table(e, status.Upstreams, "No upstreams.", "UPSTREAM STATE TOOLS IN-PLACE-IN RUNNING-IN",
		func(u upstreamStatus) []string {
			return []string{
				u.ID, u.State, fmt.Sprint(u.Tools), cmp.Or(strings.Join(u.InPlaceIn, ", "), "-"),
				cmp.Or(strings.Join(u.RunningIn, ", "), "-"),
			}
		}))
	e.printf("\n")
	return err
}
