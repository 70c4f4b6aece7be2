package guards

import "golang.org/x/sys/windows/registry"

// registryPolicies reads a value of the machine and of the user, by the full name of its key.
func registryPolicies(path, name string) map[string]string {
	found := map[string]string{}
	for hive, root := range map[string]registry.Key{`HKLM\`: registry.LOCAL_MACHINE, `HKCU\`: registry.CURRENT_USER} {
		key, err := registry.OpenKey(root, path, registry.QUERY_VALUE)
		if err != nil {
			continue
		}
		if value, _, err := key.GetStringValue(name); err == nil {
			found[hive+path] = value
		}
		key.Close()
	}
	return found
}
