package redact

import (
	"os"
	"strings"
	"sync"
)

// Inherited lists the secrets in our own environment, which every child inherits.
var Inherited = sync.OnceValue(func() []string { return InEnvironment(os.Environ()) })

// InEnvironment lists the secrets among variables given as NAME=VALUE, less the trivial ones.
func InEnvironment(variables []string) (secrets []string) {
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		spans := Shapes(value)
		if NamesSecret(name) || strings.Contains(value, "://") && strings.Contains(value, "@") {
			spans = Credentials(name, value)
		}
		for _, span := range spans {
			if secret := value[span.Start:span.End]; !Trivial(secret) {
				secrets = append(secrets, secret)
			}
		}
	}
	return secrets
}
