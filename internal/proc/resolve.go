package proc

import "os"

// Resolve returns a command that any of our processes would start as this one would start c.
func (c Command) Resolve() (Command, error) {
	cmd, err := c.prepare()
	if err != nil {
		return Command{}, err
	}
	path, err := c.Locate()
	return Command{Program: path, Args: c.Args, Env: cmd.Env, Dir: c.Dir, Isolated: true, Sandbox: c.Sandbox}, err
}

// BasicEnv is those of our variables that any program needs.
func BasicEnv() []string { return onlyBasics(os.Environ()) }
