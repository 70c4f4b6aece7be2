package recipe

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// runner is the program that starts packages of one kind. Publishers file all sorts of things under
// "runtimeArguments", so only the flags listed here reach it, and any other goes to the server.
type runner struct {
	command    string
	own        string // what it always gets
	identifier string // a pattern
	version    string // a pattern of exact ones
	separator  string // between the two
	// publicHost is a label in the host of the index that it uses by default, and indexFlag names another.
	publicHost, indexFlag string

	dropped   string // flags and words that we give ourselves, or that would break stdio
	switches  string
	valued    string
	packageIn string // flags that name the package, where its program has another name
	refused   string // flags that would run something other than the package
}

const publicIndex = `^https://(pypi\.org/simple|registry\.npmjs\.org|api\.nuget\.org/v3/index\.json)/?$`

func runnerFor(kind string) (r runner, known bool) {
	switch kind {
	case NPM:
		return runner{
			command: "npx", own: "-y", separator: "@", publicHost: "npmjs", indexFlag: "--registry",
			identifier: `^(@\w[\w.-]*/)?\w[\w.-]*$`, version: `^v?\d+\.\d+\.\d+([-+][\w.+-]+)?$`,
			dropped: "npx -y --yes", switches: "-q --quiet --silent --prefer-online --prefer-offline --ignore-scripts",
			packageIn: "-p --package", refused: "-c --call --registry --userconfig --script-shell",
		}, true
	case PyPI:
		return runner{
			command: "uvx", separator: "==", publicHost: "pypi", indexFlag: "--default-index",
			identifier: `^[A-Za-z0-9][\w.-]*(\[[\w,.-]+\])?$`, version: `^v?\d[\w.!+-]*$`,
			dropped: "uvx", switches: "-q --quiet --isolated --no-cache --refresh --native-tls",
			valued: "-p --python --with --prerelease", packageIn: "--from",
			refused: "-i --index --index-url --extra-index-url --default-index --find-links --with-editable",
		}, true
	case NuGet:
		return runner{
			command: "dnx", separator: "@", publicHost: "nuget", indexFlag: "--source",
			identifier: `^\w[\w.-]*$`, version: `^\d+(\.\d+){1,3}([-+][\w.+-]+)?$`,
			dropped: "dnx -y --yes --prerelease --", refused: "--source --add-source --configfile",
		}, true
	case OCI:
		return runner{
			command: "docker", own: "run -i --rm", separator: ":",
			identifier: `^[a-z0-9][\w.-]*(:\d+)?(/[a-z0-9][\w.-]*)*$`,
			version:    `^(\w[\w.-]*)?(@sha256:[0-9a-f]{64})?$`,
			dropped:    "docker run -i --interactive --rm -t --tty -it -d --detach",
			switches:   "--init --privileged --read-only",
			valued: "-e --env --env-file -v --volume --mount --tmpfs -p --publish --network --net --add-host --dns " +
				"-w --workdir -u --user --name --hostname -l --label --platform --pull --entrypoint -m --memory --cpus " +
				"--shm-size --gpus --device --cap-add --cap-drop --security-opt --ipc --pid",
		}, true
	}
	return r, false
}

func among(list, word string) bool { return slices.Contains(strings.Fields(list), word) }

// KindOf is the kind of an entry's package.
func KindOf(entry gjson.Result) string {
	switch kind := cmp.Or(field(entry, "registryType").Str, field(entry, "registryName").Str); kind {
	case "docker":
		return OCI
	case "mcpb":
		return Bundle
	default:
		return cmp.Or(onlyPlain(line(kind, 20), "", -1), "package")
	}
}

func readPackage(entry gjson.Result, serverVersion string) *Way {
	identifier := cmp.Or(entry.Get("identifier").Str, entry.Get("name").Str)
	w := &Way{Kind: KindOf(entry), Package: line(identifier, 2000)}
	w.env = w.pairs(field(entry, "environmentVariables"), false)
	if w.Kind == Bundle {
		w.Download = identifier
		w.SHA256 = strings.ToLower(field(entry, "fileSha256").Str)
		if !matches(`^https?://\S+$`, identifier) {
			w.fail(unusable("the bundle's address %.200q does not start with https://", identifier))
		} else if !matches(`^[0-9a-f]{64}$`, w.SHA256) {
			w.fail(unusable("it gives no SHA-256 for its bundle, so the download cannot be checked"))
		}
		return w
	}
	r, known := runnerFor(w.Kind)
	if !known {
		w.fail(unusable("ToolFunnel cannot start a package of the type %q", w.Kind).
			WithCure("install it as its README says, then add its command"))
		return w
	}
	w.command = r.command
	w.launcher = fixed(strings.Fields(r.own)...)
	w.pin(r, entry, identifier, cmp.Or(entry.Get("version").String(), serverVersion))
	if transport := cmp.Or(entry.Get("transport.type").Str, "stdio"); transport != "stdio" {
		w.fail(unusable("the package listens on a port (%.40s), and ToolFunnel starts only servers that speak stdio",
			transport).WithCure("start it as its README says, then add its address"))
	}
	w.readArguments(r, entry)
	return w
}

func fixed(words ...string) (slots []slot) {
	for _, word := range words {
		slots = append(slots, slot{value: word})
	}
	return slots
}

// pin names the package with its exact version, and the index that has it.
func (w *Way) pin(r runner, entry gjson.Result, name, version string) {
	index, err := url.Parse(field(entry, "registryBaseUrl").Str)
	if err != nil || index.String() != "" && index.Host == "" {
		w.fail(unusable("its registryBaseUrl is not an address"))
		return
	}
	if w.Kind == OCI {
		name, version = imageOf(name, version, index.Host)
	} else if index.Host != "" && !slices.Contains(strings.Split(index.Host, "."), r.publicHost) {
		w.launcher = append(w.launcher, slot{name: r.indexFlag, value: index.String()})
		w.notes = append(w.notes, fmt.Sprintf("The package comes from %s, not from the public index.", index.Host))
	}
	isArchive := w.Kind != OCI && matches(`\.(tgz|tar|gz|whl|zip)$`, name) // which would be a file in the project
	switch {
	case !matches(r.identifier, name) || isArchive || len(name) > 255:
		w.fail(unusable("%.200q is not the name of a package", name))
	case !matches(r.version, version) || version == "" || version == "latest":
		w.fail(unusable("%.200q is not an exact version, so %s cannot be pinned", version, name))
	}
	w.Package = line(name, 255)
	w.spec = []string{name + r.separator + version}
	if strings.HasPrefix(version, "@") {
		w.spec = []string{name + version}
	}
}

// imageOf parts an image from its tag and digest. Entries from before 2025-10-11 give host and tag apart.
func imageOf(identifier, version, host string) (image, tag string) {
	image, digest, hasDigest := strings.Cut(identifier, "@")
	if at := strings.LastIndexByte(image, ':'); at > strings.LastIndexByte(image, '/') {
		tag = image[at+1:]
		image = image[:at]
	}
	if hasDigest {
		tag += "@" + digest
	}
	if first, _, _ := strings.Cut(image, "/"); host != "" && !strings.ContainsAny(first, ".:") {
		image = host + "/" + image
	}
	return image, cmp.Or(tag, version)
}

// argument is one as declared, with its flag and its fixed value apart however the publisher joined them.
type argument struct {
	flag, template string
	declared       gjson.Result
	isBare         bool // a flag with no value, and nothing to ask
}

func (w *Way) arguments(list gjson.Result, valued string) (all []argument) {
	for _, declared := range w.bounded(list) {
		a := argument{template: declared.Get("value").String(), declared: declared}
		if declared.Get("type").Str != "positional" {
			a.flag = strings.TrimSpace(declared.Get("name").Str)
		}
		if at := strings.IndexAny(a.flag, "= "); at > 0 && a.template == "" {
			a.template = a.flag[at+1:]
			a.flag = a.flag[:at]
		}
		asks := slices.ContainsFunc(strings.Fields("description format default placeholder choices valueHint isSecret"),
			func(name string) bool { return field(declared, name).Exists() })
		a.isBare = a.flag != "" && a.template == "" && !asks
		if a.flag == "" && isFlag(a.template) {
			a = argument{flag: a.template, isBare: true}
		}
		if last := len(all) - 1; a.flag == "" && last >= 0 && all[last].isBare && among(valued, all[last].flag) {
			a.flag = all[last].flag
			all = all[:last]
		}
		all = append(all, a)
	}
	return all
}

func (w *Way) readArguments(r runner, entry gjson.Result) {
	var servers []argument
	namesProgram := false
	for _, a := range w.arguments(field(entry, "runtimeArguments"), r.valued+" "+r.packageIn+" "+r.refused) {
		if flag, value, joined := strings.Cut(a.template, "="); a.flag == "" && joined && strings.HasPrefix(flag, "-") {
			a.flag = flag
			a.template = value
		}
		switch {
		case among(r.dropped, cmp.Or(a.flag, a.template)), a.flag == "" && !namesProgram && w.isPackage(a.template):
		case among(r.refused, a.flag) && matches(publicIndex, a.template): // which the runner uses anyway
		case among(r.packageIn, a.flag) && w.isPackage(a.template) && len(w.spec) == 1:
			if w.Kind == PyPI && matches(r.identifier, a.template) { // it may add extras
				w.spec[0] = a.template + strings.TrimPrefix(w.spec[0], w.Package)
			}
			program, _, _ := strings.Cut(path.Base(w.Package), "[")
			w.spec = []string{strings.Fields(r.packageIn)[strings.Count(r.packageIn, " ")] + "=" + w.spec[0], program}
			namesProgram = true
		case among(r.packageIn+" "+r.refused, a.flag):
			w.fail(unusable("its argument %s %.100q would run something other than %s", a.flag, a.template, w.Package))
		case among(r.switches, a.flag):
			w.addSwitch(a)
		case among(r.valued, a.flag):
			w.addToLauncher(a)
		case namesProgram && a.flag == "" && matches(`^\w[\w.-]*$`, a.template):
			w.spec[1] = a.template
			namesProgram = false
		default:
			servers = append(servers, a)
		}
	}
	variables := field(entry, "environmentVariables").Array()
	for _, a := range append(servers, w.arguments(field(entry, "packageArguments"), "")...) {
		switch {
		case w.Kind == OCI && a.setsVariable() != "":
			w.addToLauncher(a)
		case !slices.ContainsFunc(variables, a.repeats):
			w.args = append(w.args, w.slotOf(a))
		}
	}
}

// isPackage reports whether a word is the way's own package, with or without a version or extras.
func (w *Way) isPackage(word string) bool {
	name, _, _ := strings.Cut(w.Package, "[")
	rest, found := strings.CutPrefix(word, name)
	return found && name != "" && (rest == "" || strings.ContainsAny(rest[:1], "@:=["))
}

// repeats reports whether an optional argument is only another way to give a variable, which is the safer one.
func (a argument) repeats(variable gjson.Result) bool {
	if a.flag == "" || a.isBare || a.template != "" || isRequired(a.declared) {
		return false
	}
	name, flag := normalName(variable.Get("name").Str), normalName(a.flag)
	description := a.declared.Get("description").Str
	return name == flag ||
		strings.HasSuffix(name, flag) && description != "" && description == variable.Get("description").Str
}

// setsVariable gives the NAME of docker's -e NAME=value.
func (a argument) setsVariable() string {
	if name, value, _ := strings.Cut(a.template, "="); among("-e --env", a.flag) && value != "" && matches(`^\w+$`, name) {
		return name
	}
	return ""
}

func (w *Way) slotOf(a argument) slot {
	if a.isBare {
		return slot{value: a.flag}
	}
	key := cmp.Or(strings.TrimLeft(a.flag, "-"), field(a.declared, "valueHint").Str, a.declared.Get("name").Str)
	if a.template == "" {
		key = cmp.Or(key, "argument")
	}
	s := slot{name: a.flag, value: w.valueOf(key, a.declared, a.template, false)}
	// The schema cannot say that a flag takes no value, and some publishers do not even call theirs boolean.
	format := a.declared.Get("format").Str
	s.isSwitch = a.flag != "" && !a.declared.Get("choices").Exists() &&
		(format == Boolean || format == "" && a.template == "" && !a.declared.Get("default").Exists())
	return s
}

// addSwitch never lets a value follow the flag, since the runner would take that for the package.
func (w *Way) addSwitch(a argument) {
	input := inputOf(strings.TrimLeft(a.flag, "-"), a.declared)
	isOptional := input.Format == Boolean || field(a.declared, "isRequired").Type == gjson.False
	switch {
	case a.template == "" && isOptional, strings.Contains(a.template, "{"):
		question := Input{Key: input.Key, Description: input.Description, Format: Boolean}
		if input.Default == "true" {
			question.Default = input.Default
		}
		w.launcher = append(w.launcher, slot{name: a.flag, value: w.ask(question), isSwitch: true})
	case a.template != "false":
		w.launcher = append(w.launcher, slot{value: a.flag})
	}
}

// addToLauncher passes a container's variables through the environment, so that no secret shows among the processes.
func (w *Way) addToLauncher(a argument) {
	if name := a.setsVariable(); name != "" {
		w.env = append(w.env, slot{name: name, value: w.valueOf(name, a.declared, a.template[len(name)+1:], false)})
		return
	}
	isDeclared := slices.ContainsFunc(w.env, func(s slot) bool { return s.name == a.template })
	if among("-e --env", a.flag) && isDeclared {
		return
	}
	a.isBare = false
	s := w.slotOf(a)
	s.isSwitch = false
	w.launcher = append(w.launcher, s)
}
