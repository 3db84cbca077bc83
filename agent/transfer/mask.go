package transfer

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"alicectl/agent/logs"
	"alicectl/registry/jsontree"
)

var errNotJSON = errors.New("it is not JSON")

// maskJSON empties the strings that are secret, and keeps every other byte. A
// member is never removed, nor its type changed, so that the file's reader still takes it.
func maskJSON(content []byte) ([]byte, error) {
	if jsontree.TooDeep(content) || !json.Valid(content) {
		return nil, errNotJSON
	}
	m := jsonMasker{text: string(content)}
	root := gjson.Parse(m.text)
	root.Index = len(m.text) - len(strings.TrimLeft(m.text, " \t\r\n"))
	m.visit(root, "", false)
	return append(m.out, m.text[m.done:]...), nil
}

type jsonMasker struct {
	text string
	out  []byte
	// done is how much of text has been put in out.
	done int
}

// visit masks a value that has that name. If it is secret, so is all that is in it.
func (m *jsonMasker) visit(value gjson.Result, name string, secret bool) {
	switch {
	case value.Type == gjson.String && secret:
		m.replace(value, "")
	case value.Type == gjson.String:
		m.replace(value, logs.Secrets{}.Mask(value.Str))
	case value.IsArray():
		afterSecretFlag := false
		for _, item := range value.ForEach {
			m.visit(item, "", secret || afterSecretFlag)
			afterSecretFlag = strings.HasPrefix(item.Str, "-") && !strings.Contains(item.Str, "=") && isSecretMember(item.Str)
		}
	case value.IsObject():
		holdsVariables := named(name, "env environment headers")
		for key, member := range value.ForEach {
			isSecretVariable := holdsVariables && !isReference(member.Str) && logs.IsSecretSetting(key.Str, member.Str)
			m.visit(member, key.Str, secret || isSecretVariable || (isSecretMember(key.Str) && !isReference(member.Str)))
		}
	}
}

func (m *jsonMasker) replace(value gjson.Result, with string) {
	if with == value.Str || isReference(value.Str) {
		return
	}
	quoted, _ := jsontree.Compact(with) // a string always has a JSON form
	m.out = append(append(m.out, m.text[m.done:value.Index]...), quoted...)
	m.done = value.Index + len(value.Raw)
}

func isSecretMember(name string) bool {
	return logs.IsSecretName(name) || named(strings.ToLower(name), "providerkeys authorization cookie")
}

// isReference reports whether a value only names a variable, as ${TOKEN} does.
func isReference(value string) bool {
	return strings.HasPrefix(value, "${") && strings.IndexByte(value, '}') == len(value)-1
}

// maskLegacyBroker removes the account from crypto.json or securities.json. Its members differ from exchange to exchange.
func maskLegacyBroker(content []byte) ([]byte, error) {
	content, err := maskJSON(content)
	if err != nil {
		return nil, err
	}
	provider := gjson.GetBytes(content, "provider")
	if !provider.IsObject() || len(provider.Map()) <= 1 {
		return content, nil
	}
	return []byte(string(content[:provider.Index]) + `{"type": "none"}` + string(content[provider.Index+len(provider.Raw):])), nil
}

// maskURLs takes the credentials out of every URL in a file of git's.
func maskURLs(content []byte) ([]byte, error) {
	urls := regexp.MustCompile(`[a-zA-Z][a-zA-Z0-9+.-]*://[^\s"]+`)
	return urls.ReplaceAllFunc(content, func(url []byte) []byte { return []byte(withoutCredentials(string(url))) }), nil
}
