package pack

import (
	"archive/zip"
	"bytes"
	"cmp"
	"embed"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"toolfunnel/internal/rawjson"
)

//go:embed launchers
var launchers embed.FS

// launcher is one of the start-up scripts, with its @MARKS@ filled in.
func launcher(name string, marks ...string) file {
	text, _ := launchers.ReadFile("launchers/" + name) // embedded
	return file{data: []byte(strings.NewReplacer(marks...).Replace(string(text))), executable: true}
}

// layOut puts the packed home into its format, and completes result.
func (p *packer) layOut(result *Result) (tree, error) {
	if p.Format == Home {
		result.Platforms = []string{"any system with ToolFunnel"}
		result.Next = []string{"Zip the folder or put it in git. The recipient runs: toolfunnel --config-dir FOLDER"}
		p.files["README.md"] = p.readme(result)
		return p.files, nil
	}
	files, err := executables(p.Executables)
	if err != nil {
		return nil, err
	}
	for _, name := range files.names() {
		if folder := path.Dir(name); folder != "bin" {
			result.Platforms = append(result.Platforms, path.Base(folder))
		}
	}
	for name, f := range p.files {
		files["home/"+name] = f
	}
	// Claude Desktop unpacks without execute bits, and npm on Windows packs without them. The launchers put them back.
	programs := slices.DeleteFunc(files.names(), func(name string) bool {
		return !files[name].executable || strings.Contains(name, "\n")
	})
	files["bin/executables.txt"] = file{data: []byte(strings.Join(programs, "\n") + "\n")}
	files["README.md"] = p.readme(result)

	if p.Format == NPM {
		files["bin/"+p.Name+".js"] = launcher("npm.js", "@NAME@", p.Name, "@HOME_VARIABLE@", p.homeVariable(),
			"@PLATFORMS@", strings.Join(result.Platforms, ", "))
		files["package.json"] = p.packageJSON(result.Platforms)
		result.Next = []string{
			"Try it: node \"" + filepath.Join(result.Out, "bin", p.Name+".js") + "\" tools list",
			"Review the folder, add a licence, and run `npm publish` in it. The recipient runs: npx -y " + p.Name,
		}
		return files, nil
	}
	files["bin/launch.sh"] = launcher("mcpb.sh", "@NAME@", p.Name, "@PLATFORMS@", strings.Join(result.Platforms, ", "))
	files["manifest.json"] = p.bundleManifest(result.Platforms)
	bundle, err := files.zip()
	files[p.Name+".mcpb"] = file{data: bundle}
	result.Bundle = filepath.Join(result.Out, p.Name+".mcpb")
	result.Next = []string{"Send " + result.Bundle +
		", which holds the files beside it. The recipient opens it with Claude Desktop."}
	return files, err
}

func (p *packer) homeVariable() string { return variableName(p.Name) + "_HOME" }

// systemsOf turns platforms such as linux-x64 into their systems and processors.
func systemsOf(platforms []string) (systems, processors []string) {
	for _, platform := range platforms {
		system, processor, _ := strings.Cut(platform, "-")
		systems = append(systems, system)
		processors = append(processors, processor)
	}
	slices.Sort(processors)
	return slices.Compact(systems), slices.Compact(processors)
}

func (p *packer) packageJSON(platforms []string) file {
	systems, processors := systemsOf(platforms)
	fields := rawjson.Of(
		"name", p.Name, "version", p.Version, "description", p.Description, "type", "commonjs",
		"bin", rawjson.Of(p.Name, "bin/"+p.Name+".js"),
		// Not all of home/: trying the package in place leaves caches and logs there.
		"files", []string{"bin/", "home/toolfunnel.json", "home/tools/", "home/mcp/", "home/hooks/"},
		"os", systems, "cpu", processors, "engines", rawjson.Of("node", ">=18"),
	)
	if p.Author != "" {
		fields = fields.With("author", rawjson.Quote(p.Author))
	}
	return jsonFile(fields)
}

func (p *packer) bundleManifest(platforms []string) file {
	settings, environment := rawjson.Object{}, rawjson.Object{}
	for _, value := range p.values.list {
		setting := rawjson.Of("type", value.Kind, "title", value.Name, "description", value.Description,
			"required", value.Required)
		if value.Kind == Secret {
			setting = setting.With("type", rawjson.Quote("string")).With("sensitive", rawjson.True)
		}
		if !value.Required { // else the placeholder itself would be passed on
			setting = setting.With("default", rawjson.Quote(""))
		}
		settings = settings.With(value.Name, setting.Value())
		environment = environment.With(value.Name, rawjson.Quote("${user_config."+value.Name+"}"))
	}
	systems, _ := systemsOf(platforms)
	entryPoint := "bin/launch.sh"
	launch := rawjson.Of("command", "/bin/sh", "args", []string{"${__dirname}/" + entryPoint}, "env", environment)
	for _, platform := range platforms { // x64 sorts last and wins, since Windows on Arm runs it too
		if strings.HasPrefix(platform, "win32") {
			program := "bin/" + platform + "/toolfunnel.exe"
			onWindows := rawjson.Of("command", "${__dirname}/"+program, "args", []string{
				"--stdio", "--config-dir", "${__dirname}/home",
			})
			launch = launch.With("platform_overrides", rawjson.Of("win32", onWindows).Value())
			if len(systems) == 1 {
				entryPoint = program
			}
		}
	}
	return jsonFile(rawjson.Of(
		"manifest_version", "0.3", "name", p.Name, "version", p.Version, "description", p.Description,
		"author", rawjson.Of("name", cmp.Or(p.Author, "The authors of "+p.Name)),
		"server", rawjson.Of("type", "binary", "entry_point", entryPoint, "mcp_config", launch),
		"tools_generated", true, "compatibility", rawjson.Of("platforms", systems), "user_config", settings,
	))
}

func (t tree) names() []string { return slices.Sorted(maps.Keys(t)) }

func (t tree) zip() ([]byte, error) {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for _, name := range t.names() {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Now()}
		header.SetMode(t[name].mode())
		entry, err := writer.CreateHeader(header)
		if err == nil {
			_, err = entry.Write(t[name].data)
		}
		if err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return archive.Bytes(), err
}
