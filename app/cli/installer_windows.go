package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"toolfunnel/app/clients"
	"toolfunnel/app/install"
)

// appWasRunning tells build/windows/installer.nsi to start the new app.
const appWasRunning = exitCode(3)

// installerCommands are the steps that the installer leaves to us. None of them creates a home.
func (e *env) installerCommands() []*cobra.Command {
	step := func(name, short string, run func() error) *cobra.Command {
		return &cobra.Command{
			Use: name, Short: short, Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error { return run() },
		}
	}
	steps := group("installer", "Steps of the installer and the uninstaller",
		step("finish", "Join the PATH, and end an older app", func() error {
			stopped, err := install.Stop("toolfunnel-desktop.exe")
			err = errors.Join(err, install.SetOnPath(true))
			if err == nil && stopped {
				return appWasRunning
			}
			return err
		}),
		step("disconnect", "Disconnect every client", e.disconnectEveryClient),
		step("undo", "Leave the PATH and start at login, and end the app and every gateway", func() error {
			_, err := install.Stop("toolfunnel-desktop.exe", "toolfunnel.exe")
			return errors.Join(err, install.SetOnPath(false), install.StopStartingAtLogin())
		}),
	)
	steps.Hidden = true
	return []*cobra.Command{steps}
}

// disconnectEveryClient prints only failures, which the uninstaller shows.
func (e *env) disconnectEveryClient() error {
	dir, err := install.LocateHome(e.configDir)
	if err != nil {
		return err
	}
	manager, err := clients.New(dir)
	if err != nil {
		return err
	}
	results, err := manager.Disconnect(context.Background(), nil, clients.Options{})
	for _, result := range results {
		if result.Error != "" {
			err = errors.Join(err, fmt.Errorf("%s: %s", result.Name, result.Error))
		}
	}
	return err
}
