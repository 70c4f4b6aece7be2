package recipe

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/registry/bundle"
	"toolfunnel/internal/problem"
)

// FromBundle reads a bundle's manifest.
func FromBundle(b *bundle.Bundle) (*Offer, error) {
	manifest, err := parse(b.Manifest, "the bundle's manifest")
	if err != nil {
		return nil, err
	}
	offer := offerOf(manifest)
	if offer.Name == "" {
		return nil, problem.InField("from", "the bundle's manifest has no name").WithCure("tell its publisher")
	}
	w := &Way{Kind: Bundle, Package: offer.Name, Bundle: b, Folder: ShortName(offer.Name) + "-" + b.SHA256[:12]}
	w.readManifest(manifest, strings.Replace(runtime.GOOS, "windows", "win32", 1))
	offer.add(w)
	return offer, nil
}

// WithBundle is a way whose Download has been fetched. It also asks for the variables that only the entry lists.
func (w *Way) WithBundle(b *bundle.Bundle) (*Way, error) {
	offer, err := FromBundle(b)
	if err != nil {
		return nil, err
	}
	whole := offer.Ways[0]
	whole.Key = w.Key
	for _, variable := range w.env {
		if slices.ContainsFunc(whole.env, func(s slot) bool { return s.name == variable.name }) {
			continue
		}
		variable.value = replaceMarks(variable.value, func(key string) string {
			if input := w.Input(key); input != nil {
				return whole.ask(*input)
			}
			return mark(key)
		})
		whole.env = append(whole.env, variable)
	}
	return whole, whole.Problem
}

func bundleDir(folder string) string { return home.OwnDir + "/" + home.BundlesDir + "/" + folder }

func (w *Way) dir() string { return bundleDir(w.Folder) }

// Moved is an entry that runs from one folder of home.BundlesDir in place of another.
func Moved(u *home.Upstream, from, to string) *home.Upstream {
	return u.MapText(func(_, _, text string) string { return strings.ReplaceAll(text, bundleDir(from), bundleDir(to)) })
}

func (w *Way) readManifest(manifest gjson.Result, platform string) {
	var platforms []string
	for _, name := range manifest.Get("compatibility.platforms").Array() {
		platforms = append(platforms, name.Str)
	}
	if platforms != nil && !slices.Contains(platforms, platform) {
		w.fail(unusable("the bundle runs on %.100s, not on %s", strings.Join(platforms, ", "), platform))
	}
	for name, versions := range manifest.Get("compatibility.runtimes").ForEach {
		w.notes = append(w.notes, fmt.Sprintf("It asks for %s %s.", line(name.Str, 20), line(versions.Str, 40)))
	}
	w.readSettings(manifest.Get("user_config"))

	config := manifest.Get("server.mcp_config")
	setting := func(name string) gjson.Result { // an override replaces the whole field
		if override := config.Get("platform_overrides." + platform + "." + name); override.Exists() {
			return override
		}
		return config.Get(name)
	}
	entryPoint := manifest.Get("server.entry_point").Str
	command := setting("command").Str
	var args []string
	for _, arg := range w.bounded(setting("args")) {
		args = append(args, arg.String())
	}
	if command == "" && manifest.Get("server.type").Str == "uv" {
		command = "uv"
		args = []string{"run", "--directory", "${__dirname}", entryPoint}
	}
	if entryPoint != "" {
		w.Programs = append(w.Programs, w.inside(entryPoint))
	}
	w.readCommand(command, platform)
	for _, arg := range args {
		w.addBundleArgument(w.expand(arg))
	}
	for name, value := range setting("env").ForEach {
		if len(w.env) == maxInputs {
			w.fail(unusable("it has more than the limit of %d variables", maxInputs))
			return
		}
		w.env = append(w.env, slot{name: name.Str, value: w.expand(value.String())})
	}
}

func (w *Way) readSettings(settings gjson.Result) {
	for key, declared := range settings.ForEach {
		input := Input{
			Key: key.Str, Title: line(declared.Get("title").Str, 100), Description: line(declared.Get("description").Str, 500),
			Format: declared.Get("type").Str, Required: declared.Get("required").Bool(),
			Secret: declared.Get("sensitive").Bool(), Repeated: declared.Get("multiple").Bool(),
		}
		if input.Format == "directory" || input.Format == "file" {
			input.Format = Path
		}
		var defaults []string
		for _, value := range declared.Get("default").Array() {
			defaults = append(defaults, home.ReplaceVariables(value.String(), w.place))
		}
		input.Default = strings.Join(defaults, "\n")
		if least := declared.Get("min"); least.Exists() {
			input.least = new(least.Float())
		}
		if most := declared.Get("max"); most.Exists() {
			input.most = new(most.Float())
		}
		input.guessSecret()
		w.ask(input)
	}
}

// place gives the variables of a manifest that are not settings.
func (w *Way) place(variable string) (value string, known bool) {
	user, _ := os.UserHomeDir()
	switch variable {
	case "__dirname":
		return w.dir(), true
	case "HOME":
		return user, true
	case "DESKTOP", "DOCUMENTS", "DOWNLOADS":
		return filepath.Join(user, variable[:1]+strings.ToLower(variable[1:])), true
	case "pathSeparator", "/":
		return string(filepath.Separator), true
	}
	return "", false
}

// expand leaves an unknown variable, for which Plan then refuses the bundle.
func (w *Way) expand(text string) string {
	text = home.ReplaceVariables(text, func(variable string) (string, bool) {
		if key, isSetting := strings.CutPrefix(variable, "user_config."); isSetting {
			key = onlyPlain(key, "_.-", '_')
			return mark(key), w.Input(key) != nil
		}
		return w.place(variable)
	})
	w.fits(text)
	if _, rest, found := strings.Cut(text, w.dir()); found {
		w.inside("." + rest)
	}
	return text
}

// inside cleans a path of the bundle, and fails the way if it is not one.
func (w *Way) inside(name string) string {
	clean := path.Clean(strings.ReplaceAll(strings.Replace(name, "${__dirname}", ".", 1), `\`, "/"))
	if clean == ".." || strings.HasPrefix(clean, "../") || path.IsAbs(clean) {
		w.fail(unusable("the path %.200q in its manifest leaves the bundle", name))
	}
	return clean
}

func (w *Way) readCommand(command, platform string) {
	w.command = w.expand(command)
	rest, isOwn := strings.CutPrefix(w.command, w.dir())
	switch {
	case command == "":
		w.fail(unusable("its manifest gives no command"))
		return
	case isOwn:
		rest = "." + rest
	case strings.Contains(rest, "{{") || filepath.IsAbs(rest) || path.IsAbs(rest):
		return
	case rest == "python" && platform != "win32" && isInstalled("python3"):
		w.command = "python3" // many systems have no other
		return
	case !strings.ContainsAny(rest, `/\`) && !w.Bundle.Has(rest) && !w.Bundle.Has(rest+".exe"):
		return
	}
	name := w.inside(rest)
	if platform == "win32" && w.Bundle.Has(name+".exe") {
		name += ".exe"
	}
	if !w.Bundle.Has(name) {
		w.fail(unusable("its program %.200q is not in the bundle", name).WithCure("tell its publisher"))
	}
	w.command = w.dir() + "/" + name
	w.Programs = append(w.Programs, name)
}

// addBundleArgument joins a setting to a flag of the same name, so that both go if it is left empty.
func (w *Way) addBundleArgument(value string) {
	if last, input := len(w.args)-1, w.only(value); input != nil && !input.Repeated && last >= 0 {
		flag := cmp.Or(w.args[last].name, w.args[last].value)
		key, name := normalName(input.Key), normalName(flag)
		isIts := strings.Contains(key, name) || strings.Contains(name, key)
		if w.args[last].name == "" && isFlag(flag) && isIts {
			w.args[last] = slot{name: flag, value: value}
			return
		}
	}
	w.args = append(w.args, slot{value: value})
}
