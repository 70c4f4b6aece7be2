package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"toolfunnel/internal/secrets"
	"toolfunnel/internal/secrets/keychaintest"
	"toolfunnel/internal/test/harness"
)

// homeWithFileStore has no keychain.
func homeWithFileStore(t *testing.T) *harness.Home {
	home := harness.NewHome(t)
	home.Run("secrets", "use", "file")
	return home
}

func fixtureWithEnv(home *harness.Home, env M) M {
	entry := home.FixtureEntry("up")
	entry["env"] = env
	return entry
}

func variableOf(client *harness.Client, name string) string {
	return client.Run("up_whoami", M{"variable": name}).OK().Variable()
}

func TestTheFileStoreIsChosenAndKeptWhole(t *testing.T) {
	t.Parallel()
	needNoKeychain(t)
	const value = "correct horse battery"
	home := harness.NewHome(t)
	harness.Contains(t, home.Feed(value, "secrets", "set", "key").Stderr, "secrets use file")
	harness.Equal(t, home.Exists(secrets.EncryptedFile), false)

	keyFile := home.Run("secrets", "use", "file", "--json").JSON().Get("key").Str
	harness.Equal(t, home.Feed(value, "secrets", "set", "key").Code, 0)
	key := home.Read(keyFile)
	harness.Lacks(t, filesOf(t, home.Dir), value, strings.TrimSpace(key))
	if info, err := os.Stat(keyFile); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the key file: %v, %v", info, err)
	}

	stored := home.Read(secrets.EncryptedFile)
	refusesAll := func(cure string) {
		t.Helper()
		for _, args := range []string{"set key", "set new", "list", "remove key", "use file"} {
			output := home.Feed("other", append([]string{"secrets"}, strings.Fields(args)...)...)
			harness.Equal(t, output.Code, 1)
			harness.Contains(t, output.Stderr, cure, "left as it is")
		}
		harness.Contains(t, home.Try("doctor").Stdout, cure)
		harness.Equal(t, home.Read(secrets.EncryptedFile), stored)
	}
	home.Write(keyFile, "wrong")
	refusesAll("put the right key there")
	harness.Equal(t, os.Remove(keyFile), nil)
	refusesAll("restore the key file")
	home.Env = append(home.Env, secrets.KeyVariable+"=wrong")
	refusesAll(secrets.KeyVariable + " does not open it")

	home.Env = append(home.Env, secrets.KeyVariable+"="+key)
	harness.Contains(t, home.Run("secrets", "list").Stdout, "key")
	home.Fixture("up")
	harness.Equal(t, variableOf(home.Connect(), secrets.KeyVariable), "")
}

// needNoKeychain skips where a test could reach the user's own.
func needNoKeychain(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux can the keychain be kept away")
	}
}

func TestSecretsMoveBetweenTheStores(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	without := slices.Clone(home.Env)
	with := slices.Concat(home.Env, keychaintest.Env(t))
	home.Upstream(fixtureWithEnv(home, M{"V": "${secret:key}"}))
	home.Env = with
	home.Feed("one", "secrets", "set", "key")
	harness.Equal(t, home.Run("secrets", "use", "file", "--json").JSON().Get("moved").Int(), 1)
	home.Env = without
	harness.Equal(t, variableOf(home.Connect(), "V"), "one")
	harness.Equal(t, home.Try("secrets", "use", "keychain").Code, 1)
	home.Env = with
	home.Run("secrets", "use", "keychain")
	harness.Equal(t, home.Exists(secrets.EncryptedFile), false)
	harness.Equal(t, variableOf(home.Connect(), "V"), "one")
}

func TestAChangedSecretReplacesItsUpstreams(t *testing.T) {
	t.Parallel()
	needNoKeychain(t)
	home := homeWithFileStore(t)
	home.Upstream(fixtureWithEnv(home, M{"V": "${secret:key}"}))
	client := home.Connect()
	for _, value := range []string{"one", "two"} {
		home.Feed(value, "secrets", "set", "key")
		harness.Equal(t, variableOf(client, "V"), value)
	}
	home.Feed("x", "secrets", "set", "unrelated")
	variableOf(client, "V")
	harness.Equal(t, len(home.Received("up", "start")), 2)
	home.Run("secrets", "remove", "key")
	client.Run("up_whoami", M{}).Fails("secrets set key")
}

func TestValuesFromFilesAndCommands(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	home.Env = append(home.Env, "AROUND=yes")
	home.Write(filepath.Join(home.User, "my key"), "\uFEFFone\r\n")
	entry := fixtureWithEnv(home, M{"F": "${file:~/my key}", "C": "${cmd:echo two}"})
	home.Upstream(entry)
	client := home.Connect()
	harness.Equal(t, variableOf(client, "F")+variableOf(client, "C")+variableOf(client, "AROUND"), "onetwoyes")
	entry["inheritEnv"] = false
	home.Upstream(entry)
	harness.Equal(t, variableOf(client, "C")+variableOf(client, "AROUND"), "two")
	harness.Equal(t, variableOf(client, "HOME"), home.User)

	for variable, cause := range map[string]string{
		"${file:nowhere}": "correct the path", "${cmd:true}": "printed nothing",
		"${cmd:echo half$((1+1)); echo vault locked >&2; exit 3}": "vault locked",
	} {
		home.Upstream(fixtureWithEnv(home, M{"V": variable}))
		harness.Lacks(t, client.Run("up_whoami", M{}).Fails(cause).Text(), "half2")
	}

	home.Hooks() // no rule asks
	marker := filepath.Join(home.User, "ran")
	for _, variable := range []string{"${cmd:touch '" + marker + "'}", "${file:~/my key}"} {
		client.Run("tf_mcp_add", M{"id": "new", "command": "true", "env": M{"V": variable}}).Fails("approval")
	}
	harness.Equal(t, home.Exists(marker), false)
}

func TestAHomeInGitSharesNothingPrivate(t *testing.T) {
	t.Parallel()
	needNoKeychain(t)
	const token, own = "ghp_0123456789abcdefghijABCDEFGHIJ012345", "a value of the user's own"
	home := harness.NewHome(t)
	home.Write(".gitignore", "mine")
	add := func(id string, flags ...string) harness.Output {
		return home.Run(slices.Concat([]string{"upstreams", "add", id}, flags, []string{"--", harness.FixtureBinary(t)})...)
	}
	harness.Contains(t, add("early", "-e", "TOKEN="+token).Stderr, "secrets collect")
	harness.Contains(t, home.Try("doctor").Stdout, "secrets collect")
	home.Run("secrets", "use", "file")
	home.Run("secrets", "collect")
	home.Feed(own, "secrets", "set", "late.OWN")
	add("late", "-e", "TOKEN="+token, "-e", "OWN=${secret:late.OWN}")
	home.Run("logs", "on")
	addToken(home, "ann")
	home.Connect().Run("late_echo", M{}).OK()
	harness.Lacks(t, filesOf(t, home.Dir), token, own)

	git := exec.Command("sh", "-c", "git init -q . && git ls-files --others --exclude-standard")
	git.Dir = home.Dir
	git.Env = home.Env
	shared, err := git.Output()
	harness.Equal(t, err, nil)
	harness.Equal(t, strings.Join(strings.Fields(string(shared)), " "), ".gitignore auth/tokens.json "+
		"hooks/hooks.manifest.json logs/log.config.json mcp/expose.json mcp/pins/early.pins.json mcp/pins/late.pins.json "+
		"tools/tools.register.json")
	harness.Equal(t, strings.HasPrefix(home.Read(".gitignore"), "mine\n#"), true)

	home.Run("upstreams", "remove", "late")
	harness.Equal(t, harness.Join(home.Run("secrets", "list", "--json").JSON()), "early.TOKEN late.OWN")
}
