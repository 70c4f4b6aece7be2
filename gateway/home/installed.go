package home

// BundlesDir has a folder for each unpacked bundle.
const BundlesDir = "mcp/bundles"

// Installed says where an upstream came from, so that it can be upgraded. It holds none of the user's values.
type Installed struct {
	Name     string `json:"name"`
	Version  string `json:"version"`
	Registry string `json:"registry,omitzero"` // its address; empty for a file
	Via      string `json:"via"`               // npm, pypi, oci, nuget, bundle or remote
	Package  string `json:"package,omitzero"`  // its name there, without a version; a remote's address
	Folder   string `json:"folder,omitzero"`   // in BundlesDir

	Pattern Pattern `json:"pattern,omitzero"`
}

// Pattern is an entry as it was installed, with {{KEY}} in place of each of the user's answers.
// Set beside the entry as it is now, it tells what is the user's from what is the publisher's.
type Pattern struct {
	Command  string   `json:"command,omitzero"`
	Launcher []string `json:"launcher,omitempty"` // the arguments up to the package
	Args     []string `json:"args,omitempty"`     // and those after it
	Env      Values   `json:"env,omitempty"`
	URL      string   `json:"url,omitzero"`
	Headers  Values   `json:"headers,omitempty"`
	Switches Values   `json:"switches,omitempty"` // the answers that show only as a flag being there or not
}
