package argpaths

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"toolfunnel/internal/rawjson"
)

type M = map[string]any

// world is a user's folder with a project, a private folder and a config home in it.
type world struct{ user, project, private, home string }

func newWorld(t testing.TB) world {
	user, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	w := world{user, user + "/proj", user + "/private", user + "/.config/toolfunnel"}
	for _, dir := range []string{"proj/src", "private/sub", "private-notes", ".config/toolfunnel/hooks", "dotfiles", "caf\u00e9"} {
		if err := os.MkdirAll(filepath.Join(user, dir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{
		"proj/link": "../private/sub", "proj/dangling": "../private/new", "proj/loop": "loop", "private/out": "../proj/src",
		"shortcut": "proj", "caf\u00e9/door": "../private",
		".config/toolfunnel/hooks/hooks.manifest.json": "../../../dotfiles/manifest.json",
	} {
		if err := os.Symlink(target, filepath.Join(user, link)); err != nil {
			t.Skip("this system makes no links:", err)
		}
	}
	t.Setenv("HOME", user)
	t.Setenv("XDG_CONFIG_HOME", "")
	return w
}

// reader is that of a server that runs in the project and was given the user's folder.
func (w world) reader(args any) *Reader {
	encoded, _ := json.Marshal(args)
	return &Reader{Args: encoded, Home: w.home, Tool: Tool{WorkDir: w.project, Project: w.project, Arguments: []string{"-y", w.user}}}
}

func check(t *testing.T, what any, want bool) func(bool, error) {
	return func(got bool, err error) {
		t.Helper()
		if err != nil || got != want {
			t.Errorf("%v: got %v, %v; want %v", what, got, err, want)
		}
	}
}

func TestTouches(t *testing.T) {
	w := newWorld(t)
	for want, examples := range map[bool][]M{
		true: {
			{"path": w.private}, {"path": w.private + "/new/deep/x"}, {"path": "private/x"}, {"path": "./private"},
			{"path": "../private/x"}, {"path": "~/private/x"}, {"path": "/" + w.private + "//x"}, {"path": "link/x"},
			{"path": "link/../x"}, {"path": "missing/../../private"}, {"path": "dangling"}, {"path": w.private + "/out/a.go"},
			{"path": "$HOME/private"}, {"path": "${HOME}/private"}, {"path": `%USERPROFILE%\private\x`}, {"path": "${NONE:-~}/private"},
			{"path": " '" + w.private + "' "}, {"path": "~/priv*/sub"}, {"path": "cafe\u0301/door/x"}, {"path": w.private + "\x00.txt"},
			{"uri": "file://" + w.user + "/%70rivate/x"}, {"uri": "FILE://localhost" + w.private + "?q"}, {"url": "file:" + w.private},
			{"paths": []string{"a", "private/x"}}, {"source": "a", "destination": "private/b"}, {"what": "private/x"}, {"what": "private"},
			{"deep": []M{{"er": M{"x": w.private + "/a b"}}}}, {"files": M{"private/x": "text"}}, {"options": `{"path":"private/x"}`},
			{"command": `cat "$HOME"/private/x`}, {"code": `open("../private/x")`}, {"input": "tar -C" + w.private + " -c ."},
			{"directory": w.project + "/src", "filename": "../../private/key"}, {"dir": "src/new/er", "name": "../../../../private"},
			{"cwd": "src", "command": "cat ../../private/key"}, {"command": "rm -r private"}, {"command": "grep -r TOP private"},
			{"command": "cd ~ && cd private && cat key"}, {"command": "cat ~/priv*/sub"}, {"command": "D=~/priv; ls ${D}ate"},
			{"command": "sudo sh -c 'cd ..; tar c private'"}, {"command": "echo x >../private/new"}, {"command": "ls ~/{a,private}"},
			{"command": "echo private | xargs ls"}, {"command": "find ~ -type f -exec cat {} +"}, {"command": "grep -r TOP ~"},
			{"command": "python3 - <<EOF\nopen('" + w.private + "/x')\nEOF"}, {"command": "bash <<'EOF'\nls ~/private\nEOF"},
			{"command": "rm", "args": []string{"-r", "private"}}, {"command": "dd if=a of=../private/x"}, {"command": "cat ../private/x )("},
			{"command": "cd nowhere; ls ../private"}, {"command": "cp -r /tmp/private ~"}, {"script": "set -e\ncd ..\nrm -r private"},
			{"command": `node -e "fs.rmSync('../private')"`}, {"command": "ls", "cwd": "~/private"}, {"command": `cat ..\/pri"va"te/x`},
			{"command": "export $(cat ../private/vars | xargs)"}, {"command": "grep --file=../private/x a"},
			{"command": "docker run --mount type=bind,src=../private,dst=/p a"}, {"command": "find ~ -path '../private/*' -exec cat {} +"},
			{"command": `cd ~ && python3 -c "shutil.rmtree('private')"`}, {"code": `fs.readdirSync("private")`, "cwd": "~"},
			{"command": "cd .. && uv run --directory private pytest"},
			{"command": "uv run --env-file ../private/env a.py"}, {"command": "cd .. && poetry run cat private/x"},
			{"text": w.private + "/x"}, {"path": "."}, {"path": "~"}, {"path": "/"},
			{"path": strings.Repeat("a/../", 100_000) + "private"}, {"what": strings.Repeat("./", 10_000) + "private/x"},
		},
		false: {
			{}, {"path": w.user + "/private-notes/x"}, {"path": "src/a.go"}, {"path": "src/private"}, {"path": "loop/x"},
			{"path": "a.md", "content": "Keys are in ~/private/keys."}, {"path": "a.md", "content": w.private},
			{"path": "a.go", "edits": []M{{"oldText": "..", "newText": "/"}}},
			{"text": "~/private/keys is where they are"}, {"names": []string{"See ~/private for more"}}, {"thought": "rm -rf ~/private"},
			{"url": "https://example.com/private"}, {"separator": "/"},
			{"command": "git commit -m 'move ../private' -m private"}, {"command": "echo ~/private"}, {"command": "grep private src/a.go"},
			{"command": "cat >notes.md <<EOF\nSee ~/private/x\n../private\nEOF"}, {"command": "cd src && rm -r private"},
			{"command": "make", "cwd": "~"}, {"command": "cp a.txt ~"}, {"command": "gh pr create --body ~/private"},
			{"key": "~"}, {"value": "~/"}, {"q": "rm -rf ~"}, {"name": "$HOME"}, {"command": "find ~ -name '*.md'"}, {"command": "git -C ~ status # private"},
			{"command": "cd ~ && ls / .."}, {"command": `cd ~ && python3 -c "print(repo.get('private'))"`},
			{"command": "cd ~ && rsync -a --exclude private proj/src/ /tmp/x"}, {"command": "cd ~ && tar c --exclude=private proj/src"},
			{"command": "cd ~ && find . -path ./private -prune -o -print"}, {"command": "cd ~ && find . -not -path './private/*'"},
			{"path": strings.Repeat("x/", 300_000)}, {"path": strings.Repeat("x", 1<<20)},
		},
	} {
		for _, args := range examples {
			check(t, fmt.Sprintf("%.200v", fmt.Sprint(args)), want)(w.reader(args).Touches("~/private"))
		}
	}
}

func TestOnlyAToolThatWritesTouchesFromAbove(t *testing.T) {
	w := newWorld(t)
	r := w.reader(M{"path": w.user})
	r.ReadOnly = true
	check(t, "read-only", false)(r.Touches(w.private))
	check(t, "a folder that is yet to be made", true)(w.reader(M{"path": "later/on/x"}).Touches("~/later/on"))
	check(t, "the link that stands for the folder", true)(w.reader(M{"path": "~/shortcut"}).Touches("~/shortcut/src"))
}

func TestAWrapperTouchesItsScriptAndNotItsOwnWords(t *testing.T) {
	w := newWorld(t)
	check(t, "the script", true)(w.reader(M{"command": "uv run seed.py"}).Touches(w.project + "/seed.py"))
	check(t, "a folder named run", false)(w.reader(M{"command": "uv run pytest"}).Touches(w.project + "/run"))
}

func TestOutside(t *testing.T) {
	w := newWorld(t)
	for want, examples := range map[bool][]M{
		true: {
			{"path": "../x"}, {"path": "/etc/passwd"}, {"path": "link/x"}, {"path": w.user + "/proj-old"}, {"path": "~/x"},
			{"paths": []string{"a", "/nowhere/b"}}, {"command": "rm -rf ~"}, {"path": w.private + "/out"},
			{"command": "cat ../../x", "cwd": "src"}, {"command": "cd .. && touch x"}, {"code": `open("/etc/passwd")`},
			{"path": "/nowhere/a.txt"}, {"command": "echo >/nowhere"},
		},
		false: {
			{"path": "new/file"}, {"path": w.user + "/shortcut/src/a.go"}, {"path": "."}, {"route": "/api/users"}, {"host": "example.com"},
			{"path": "a.sh", "content": "/etc/passwd"}, {"command": "go test ./... >/dev/null"}, {"text": "/etc"},
			{"command": "cat ../x", "cwd": "src"}, {"path": "/api/users"}, {"path": "/"}, {"command": "/usr/bin/env expr 10 / 3"},
			{"code": "// see /etc/hosts\nconst n = 10 / 3; parts.split('/'); get('/api/users'); /usr/.test(s)"},
			{"command": "git commit -m 'read /etc/hosts, ../x'"}, {"command": "sed /usr/d a.txt"},
		},
	} {
		for _, args := range examples {
			r := w.reader(args)
			r.Tool.Arguments = nil
			check(t, args, want)(r.Outside(w.user + "/shortcut"))
		}
	}
}

func TestPatterns(t *testing.T) {
	w := newWorld(t)
	if err := errors.Join(os.WriteFile(w.project+"/src/.env", nil, 0o600), os.Symlink("src/.env", w.project+"/settings")); err != nil {
		t.Fatal(err)
	}
	for _, example := range []struct {
		pattern      string
		caught, free []M
	}{
		{
			"**/.env",
			[]M{
				{"path": ".env"}, {"path": "/srv/app/.env"}, {"path": "settings"}, {"command": "cp a .env"},
				{"command": "cat src/.e*"}, {"command": "source ./src/.env"}, {"command": "docker run --env-file=.env x"},
				{"command": "export $(grep -v '^#' .env | xargs)"}, {"command": "grep -r KEY --include=.env ."}, {"command": "rg KEY -g '.env*'"},
				{"command": "grep -eKEY .env"}, {"command": "sed --expression=p .env"}, {"command": `sh -c 'cat "$0"' .env`},
				{"command": "jq -e . .env"}, {"command": "git grep KEY .env"}, {"command": "git commit -mx .env"}, {"command": "watch 'cat .env'"},
				{"command": "script -qc 'ls -l' .env"},
			},
			[]M{
				{"path": ".env.example"}, {"path": "a.env"}, {"path": "."}, {"command": "echo .env >>.gitignore"},
				{"command": "grep .env .gitignore"}, {"command": "cat src/*"}, {"code": "process.env.HOME"}, {"path": "a", "content": ".env"},
				{"command": "zip -r a.zip . -x .env"}, {"command": "rg KEY -g '!.env'"}, {"command": "grep -r KEY --include='*.go' ."},
				{"command": "git grep -n .env src"}, {"command": "grep -ne .env a"}, {"command": "git commit -qm .env"}, {"command": "jq -e .env a"},
			},
		},
		{"~/proj/**/*.pem", []M{{"path": "a.pem"}, {"path": "src/b/c.pem"}}, []M{{"path": "/a.pem"}, {"path": "a.pem.txt"}}},
		{"~/priv*", []M{{"path": "~/private-notes/x"}, {"path": "~/privy"}, {"path": "~"}}, []M{{"path": "src/private"}}},
		{" ~/private ", []M{{"path": "~/private/x"}}, nil},
	} {
		for want, calls := range map[bool][]M{true: example.caught, false: example.free} {
			for _, args := range calls {
				r := w.reader(args)
				r.Tool.Arguments = nil
				check(t, fmt.Sprint(example.pattern, args), want)(r.Touches(example.pattern))
			}
		}
	}
}

func TestAPathInARepositoryIsNotOneOfThisComputer(t *testing.T) {
	w := newWorld(t)
	for path, want := range map[string]bool{"/": false, "..": false, "hooks/useAuth.ts": false, w.home + "/x": true} {
		r := w.reader(M{"owner": "acme", "repo": "shop", "path": path})
		r.Tool.WorkDir = w.home
		r.Tool.Declared = []string{"owner", "repo", "path"}
		check(t, path, want)(r.TouchesHome())
	}
}

func TestOnlyAWorkingFolderThatTheToolTakesIsBelieved(t *testing.T) {
	w := newWorld(t)
	for declared, want := range map[string]bool{"cwd": false, "other": true} {
		r := w.reader(M{"command": "cat ../private/key", "cwd": "src"})
		r.Tool.Declared = []string{"command", declared}
		check(t, declared, want)(r.Touches(w.private))
	}
}

func TestARelativePathIsReadFromEveryFolder(t *testing.T) {
	w := newWorld(t)
	for name, tool := range map[string]Tool{
		"the working folder": {WorkDir: w.user},
		"the project":        {Project: w.user},
		"an argument":        {WorkDir: w.project, Arguments: []string{".."}},
		"a flag's value":     {WorkDir: w.project, Arguments: []string{"--root=~"}},
		"a variable":         {WorkDir: w.project, Env: map[string]string{"DATA_DIR": w.user}},
		"a root":             {WorkDir: w.project, Roots: func() []string { return []string{"file://" + w.user} }},
	} {
		r := w.reader(M{"path": "private/x"})
		r.Tool = tool
		check(t, name, true)(r.Touches(w.private))
	}
	r := w.reader(M{"path": "private/x", "folder": "/"})
	r.Tool.Elsewhere = true
	check(t, "a tool on another computer", false)(r.Touches(w.private))
}

func TestTouchesHome(t *testing.T) {
	w := newWorld(t)
	for want, paths := range map[bool][]string{
		true: {
			".config/toolfunnel/x", "~/.config", "~/dotfiles/manifest.json", "~/dotfiles", "$XDG_CONFIG_HOME/toolfunnel/a",
			`%APPDATA%\toolfunnel\a`, `$env:APPDATA\toolfunnel`, "$TOOLFUNNEL_HOME",
		},
		false: {"~/dotfiles/vimrc", "~/.config/other", "hooks/x", "~/.config/toolfunnel-notes"},
	} {
		for _, path := range paths {
			check(t, path, want)(w.reader(M{"path": path}).TouchesHome())
		}
	}
	for path, want := range map[string]bool{"shot.png": false, "hooks/x": true, "toolfunnel.json": true, "../toolfunnel": true} {
		r := w.reader(M{"path": path, "kind": "hooks"})
		r.Tool = Tool{WorkDir: w.home, Project: w.project}
		check(t, "from the home: "+path, want)(r.TouchesHome())
	}
}

func TestWhatCannotBeJudgedIsAnError(t *testing.T) {
	w := newWorld(t)
	var paths []string
	for i := range maxLookups {
		paths = append(paths, fmt.Sprint("f", i))
	}
	if _, err := w.reader(M{"paths": paths}).Touches(w.private); err == nil {
		t.Error("too many paths were judged")
	}
	check(t, "as many words", false)(w.reader(M{"words": paths}).Touches(w.private))
	if _, err := w.reader(M{"path": "x"}).Touches("$UNSET/x"); err == nil {
		t.Error("a folder with an unset variable was judged")
	}
}

func FuzzReader(f *testing.F) {
	w := newWorld(f)
	for _, seed := range []string{"~", "file:", "file://%", "$", "${a:-${b:-", "\\", "'", "[*", "\x00", "../link/.."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r := w.reader(nil)
		r.Args = rawjson.Of("path", text, "other", text, "command", text, "also", w.private).Value()
		if touches, err := r.Touches(w.private); !touches && err == nil {
			t.Errorf("%q hid another argument", text)
		}
	})
}
