//go:build !windows

package guards

func registryPolicies(string, string) map[string]string { return nil }
