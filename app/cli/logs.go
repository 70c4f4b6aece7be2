package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"toolfunnel/gateway/audit"
	"toolfunnel/gateway/home"
	"toolfunnel/internal/rawjson"
)

func (e *env) logsCommand() *cobra.Command {
	var path string
	on := e.command("on", "Start recording calls, decisions and changes", cobra.NoArgs,
		func(ctx context.Context, _ []string) (err error) {
			if path != "" {
				path, err = filepath.Abs(path)
				if err != nil {
					return err
				}
			}
			return e.reportLog(e.ops.SetLog(ctx, true, path))
		})
	on.Flags().StringVar(&path, "path", "", "the file to write (default: "+home.DefaultLogPath+" in the home)")

	var count int
	printTail := func() {
		snapshot := e.home.Snapshot()
		if !snapshot.Log.Enabled {
			e.notef("The log is off. Start it with `toolfunnel logs on`.")
		}
		for _, record := range audit.Tail(snapshot.LogPath(), count) {
			e.printRecord(record)
		}
	}
	tail := e.command("tail", "Print the latest records", cobra.NoArgs, func(context.Context, []string) error {
		printTail()
		return nil
	})
	follow := e.command("follow", "Print the latest records, and then each new one", cobra.NoArgs,
		func(ctx context.Context, _ []string) error {
			printTail()
			audit.Follow(ctx, e.home.Snapshot().LogPath(), e.printRecord)
			return nil
		})
	for _, cmd := range []*cobra.Command{tail, follow} {
		cmd.Flags().IntVarP(&count, "lines", "n", 20, "how many records to start with")
	}
	return group("logs", "Switch and read the audit log", on,
		e.command("off", "Stop recording; the file stays", cobra.NoArgs, func(ctx context.Context, _ []string) error {
			return e.reportLog(e.ops.SetLog(ctx, false, ""))
		}),
		e.command("status", "Say whether the log is on, and where", cobra.NoArgs, func(context.Context, []string) error {
			return e.reportLog(nil)
		}),
		tail, follow)
}

func (e *env) reportLog(err error) error {
	s := e.home.Snapshot()
	return e.done(cmp.Or(err, s.Unread(home.LogFile)), rawjson.Of("enabled", s.Log.Enabled, "path", s.LogPath()),
		"The log is %s: %s", onOff(s.Log.Enabled), s.LogPath())
}

// printRecord prints one line, which with --json is the record as it is stored.
func (e *env) printRecord(record rawjson.Object) {
	if e.asJSON {
		fmt.Fprintf(e.out, "%s\n", record.Value())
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
	e.printf("%s  %-6s  %s\n", record.Text("ts"), record.Text("type"), strings.Join(fields, " "))
}
