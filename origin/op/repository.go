package op

import (
	"regexp"
	"strings"

	"alicectl/agent/api/fault"
)

// MaxSecretFile bounds a file with a passphrase, a location or variables.
const MaxSecretFile = 64 << 10

// RepositoryVariables parses the text of the file at path for restic. It takes lines as a shell's export or
// systemd's EnvironmentFile has them, and expands nothing. Its errors quote no value.
func RepositoryVariables(text, path string) (variables []string, err error) {
	form := regexp.MustCompile(`^(?:export\s+)?([A-Za-z_]\w*)=(?:(?:"([^\x00]*?)"|'([^\x00]*?)')(?:\s+#.*)?|([^\x00]*))$`)
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		switch parts := form.FindStringSubmatch(line); {
		case line == "" || line[0] == '#':
		case parts == nil:
			return nil, fault.Errorf(fault.CodeUsage, "line %d of %s is not NAME=value", i+1, path)
		case strings.HasPrefix(parts[1], "RESTIC_PASSWORD"), strings.HasPrefix(parts[1], "RESTIC_REPOSITORY"):
			return nil, fault.Errorf(fault.CodeUsage, "line %d of %s sets %s", i+1, path, parts[1]).
				WithHint("give that on its own, as with --repo or --passphrase-file")
		default:
			variables = append(variables, parts[1]+"="+parts[2]+parts[3]+parts[4])
		}
	}
	return variables, nil
}
