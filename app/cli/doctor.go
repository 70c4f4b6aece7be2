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

// lastListed is a client of ours that knows each upstream's tools as they were last listed, and has started none.
func (e *env) lastListed() *gateway.Local {
	client := e.client("")
	for _, m := range client.Catalog().Members {
		m.Adopt()
	}
	return client
}

// checker examines the home as its gateways have seen it.
func (e *env) checker() *health.Checker {
	client := e.lastListed()
	return &health.Checker{
		Home: e.home, ClientIDs: clients.IDs(),
		Catalog: sync.OnceValue(func() *catalog.Catalog { return client.Catalog() }),
		Clients: sync.OnceValue(func() []gateway.ClientStatus { return e.answering(link.Running(e.home.Dir)) }),
	}
}

func (e *env) answering(running []gateway.ClientStatus, silent int) []gateway.ClientStatus {
	if silent > 0 {
		e.notef("Gateways that run but do not answer, and so are left out: %d.", silent)
	}
	return running
}

func (e *env) checkClients(withOffers bool) (report health.Report) {
	manager, err := e.manager()
	if err != nil {
		report.Add(health.Warning, "client", "any", err)
		return report
	}
	statuses := manager.List()
	report = doctor.Clients(e.home.Snapshot(), statuses)
	if withOffers {
		report = append(report, doctor.Offers(e.home, statuses)...)
	}
	return report
}

// printFindings ends a command with those that have something to say, and with 1 if one is a problem.
func (e *env) printFindings(report health.Report) error {
	for _, finding := range report {
		if finding.Detail != "" {
			e.printf("%-8s %s %s: %s", finding.Level, finding.Kind, finding.Subject,
				strings.ReplaceAll(finding.Detail, "\n", "\n         "))
		}
	}
	problems := report.Count(health.Problem)
	e.printf("%d checks in %s. Problems: %d. Warnings: %d.", len(report), e.home.Dir, problems,
		report.Count(health.Warning))
	return failIf(problems > 0)
}

func (e *env) doctorCommand() *cobra.Command {
	cmd := e.command("doctor", "Check every file, tool, upstream, hook and client, and say how to fix each fault",
		func(ctx context.Context, _ []string) error {
			e.progress.show("Checking, and starting each upstream once")
			report := append(e.checker().Probe(ctx, gateway.ProjectDir(), nil), e.checkClients(true)...)
			e.printJSON(report)
			return e.printFindings(report)
		})
	cmd.Long += "\nIt starts each upstream once, and exits with 1 if there is a problem."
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
	cmd := e.command("status", "Show the running clients and upstreams, and what needs attention",
		func(context.Context, []string) error {
			checker := e.checker()
			report := append(checker.Look(), e.checkClients(false)...)
			status := statusOf(checker, e.ops.Placements())
			status.Findings = report.Faults()
			e.printStatus(status)
			return e.printFindings(report)
		})
	cmd.Long += "\nIt starts nothing, and exits with 1 if there is a problem."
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
	process := fmt.Sprintf(" (pid %d%s)", instance.PID, when(instance.Host != 0, ", shared"))
	return cmp.Or(instance.Client.Name, "an unnamed client") + when(instance.PID != 0, process)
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

func (e *env) printStatus(status statusReport) {
	e.printJSON(status)
	e.printf("ToolFunnel is %s.\n", status.State)
	table(e, oneForEachRun(status.Clients), "No client is running.", "CLIENT VIA PROFILE SINCE PROJECT",
		func(c gateway.ClientStatus) []string {
			return []string{c.Name, c.Transport, cmp.Or(c.Profile, "-"), c.Since.Local().Format(time.DateTime), c.ProjectDir}
		})
	e.printf("")
	table(e, status.Upstreams, "No upstreams.", "UPSTREAM STATE TOOLS IN-PLACE-IN RUNNING-IN",
		func(u upstreamStatus) []string {
			return []string{u.ID, u.State, fmt.Sprint(u.Tools), listOr(u.InPlaceIn, "-"), listOr(u.RunningIn, "-")}
		})
	e.printf("")
}
