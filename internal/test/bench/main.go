// Command bench measures ToolFunnel and its peers from outside, as a client meets them,
// and prints a Markdown table. docs/performance.md gives the method, and each row's function its workload.
//
// Each row sets only what it names. mcpproxy-go runs without telemetry, update checks, Docker monitoring, its control
// socket, its tokenizer, quarantine and truncation. Its activity log and its scan for sensitive data stay on, and the
// ToolFunnels do no such work. Generated catalogues have tools of about 700 B, in made-up words with the frequencies of
// real text. CPU time and memory are read from /proc, and CPU is the gateway's own. A missed goal shows in the table,
// and only a workload that fails makes the exit code 1.
//
// The folder of -search-data has catalog.json, as {"servers": [{"id": …, "tools": […]}]}, and queries.jsonl, whose
// lines are {"query": …, "relevant": [{"server": …, "tool": …}]} with a "split" or a "task". The queries of one task
// are sent together. Any other is sent alone, and to the peers too.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// options is what the command line chose.
type options struct {
	commands   [contenders][]string // nil for a peer that was not given
	searchData string
	cache      string
	rounds     int
}

func main() {
	log.SetFlags(0)
	run := runBenchmarks
	if len(os.Args) > 1 && os.Args[1] == fixtureCommand {
		run = runFixture
	}
	if err := run(); err != nil {
		log.Fatal("bench: ", err)
	}
}

func runBenchmarks() error {
	opts, selected, err := parseFlags()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	printHeader()
	var failures []error
	header := ""
	for _, r := range selected {
		lines, err := runTrial(ctx, opts, r)
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		if err != nil {
			lines = []line{{title: r.title, results: results{ours: {err: err}}}}
		}
		var failed [contenders]error
		for _, l := range lines {
			if l.header() != header {
				header = l.header()
				fmt.Printf("\n%s\n", header)
			}
			fmt.Println(l.markdown(r.name))
			for who, result := range l.results {
				if result.err != nil {
					failed[who] = fmt.Errorf("%s, %s: %w", r.name, contender(who), result.err)
				}
			}
		}
		failures = append(failures, failed[:]...)
	}
	return errors.Join(failures...)
}

func parseFlags() (opts options, selected []row, err error) {
	commands := [contenders]*string{
		ours:     flag.String("toolfunnel", "build/bin/toolfunnel", "our command line"),
		original: flag.String("original", "", "command line of the Node ToolFunnel"),
		mcpproxy: flag.String("mcpproxy", "", "command line of mcpproxy-go"),
	}
	patterns := flag.String("rows", "", "comma-separated row names, in which * is a wildcard (default all)")
	flag.StringVar(&opts.searchData, "search-data", "", "folder with catalog.json and queries.jsonl")
	flag.StringVar(&opts.cache, "cache", "build/cache", "where npm servers are installed")
	flag.IntVar(&opts.rounds, "rounds", 21, "rounds for each timed row")
	flag.Parse()
	if opts.rounds < 1 {
		return opts, nil, errors.New("-rounds must be at least 1")
	}
	for who, command := range commands {
		opts.commands[who], err = absoluteCommand(*command)
		if err != nil {
			return opts, nil, fmt.Errorf("the command of %s: %w", contender(who), err)
		}
	}
	selected, err = selectRows(cmp.Or(*patterns, "*"))
	return opts, selected, err
}

// absoluteCommand splits a command line at spaces and makes its paths absolute,
// since gateways are started in a temporary folder.
func absoluteCommand(commandLine string) (words []string, err error) {
	for i, word := range strings.Fields(commandLine) {
		if i == 0 {
			word, err = exec.LookPath(word)
			if err != nil {
				return nil, err
			}
		}
		if _, missing := os.Stat(word); missing == nil {
			word, err = filepath.Abs(word)
			if err != nil {
				return nil, err
			}
		}
		words = append(words, word)
	}
	return words, nil
}

func selectRows(patterns string) ([]row, error) {
	var selected []row
	var names []string
	for _, r := range rows() {
		names = append(names, r.name)
	}
	for pattern := range strings.SplitSeq(patterns, ",") {
		matched := slices.DeleteFunc(rows(), func(r row) bool {
			ok, _ := path.Match(strings.TrimSpace(pattern), r.name) // a bad pattern matches nothing
			return !ok
		})
		if len(matched) == 0 {
			return nil, fmt.Errorf("no row is named %q; the rows are %s", pattern, strings.Join(names, ", "))
		}
		selected = append(selected, matched...)
	}
	return selected, nil
}
