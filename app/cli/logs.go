package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"toolfunnel/gateway/audit"
	"toolfunnel/gateway/home"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/rawjson"
)

func (e *env) logsCommand() *cobra.Command {
	var path string
	switchLog := func(enabled bool) action {
		return func(ctx context.Context, _ []string) error {
			return e.reportLog(e.ops.SetLog(ctx, enabled, paths.ExpandTilde(path)))
		}
	}
	on := e.command("on", "Start recording calls, decisions and changes, but no call's arguments", switchLog(true))
	addPath(on, &path, "path", "write the log to `FILE` (default: "+home.DefaultLogPath+" in the home)")
	return group("logs", "Switch the audit log on or off, and read it",
		on,
		e.command("off", "Stop recording, and keep the file", switchLog(false)),
		e.command("status", "Say whether the log is on, and where it is", func(context.Context, []string) error {
			return e.reportLog(nil)
		}),
		e.tailCommand("tail", "Print the latest records", false),
		e.tailCommand("follow", "Print the latest records, and then each new one", true),
	)
}

func (e *env) reportLog(err error) error {
	s := e.home.Snapshot()
	return e.done(cmp.Or(err, s.Unread(home.LogFile)), rawjson.Of("enabled", s.Log.Enabled, "path", s.LogPath()),
		"The log is %s: %s", onOff(s.Log.Enabled), s.LogPath())
}

func (e *env) tailCommand(use, summary string, follows bool) *cobra.Command {
	var count int
	cmd := e.command(use, summary, func(ctx context.Context, _ []string) error {
		snapshot := e.home.Snapshot()
		if !snapshot.Log.Enabled {
			e.notef("The log is off. Start it with `toolfunnel logs on`.")
		}
		for _, record := range audit.Tail(snapshot.LogPath(), count) {
			e.printRecord(record)
		}
		if follows {
			audit.Follow(ctx, snapshot.LogPath(), e.printRecord)
		}
		return nil
	})
	cmd.Flags().IntVarP(&count, "lines", "n", 20, "print the last `N` records")
	return cmd
}

// printRecord prints one line, which with --json is the record as it is stored.
func (e *env) printRecord(record rawjson.Object) {
	if e.asJSON {
		e.write(string(record.Value()) + "\n")
		return
	}
	var fields []string
	for _, field := range record.Without("ts", "type") {
		value := string(field.Value)
		if text := rawjson.Text(field.Value); text != "" && !strings.ContainsAny(text, " \n\t\"") {
			value = text
		}
		if !rawjson.IsNull(field.Value) {
			fields = append(fields, field.Name+"="+value)
		}
	}
	e.printf("%s  %-6s  %s", record.Text("ts"), record.Text("type"), strings.Join(fields, " "))
}
