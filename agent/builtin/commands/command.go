package commands

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home/issue"
	"alicectl/registry/jsontree"
)

// command is one verb of one group.
type command struct {
	group, verb, description string
	parameters               []parameter
	run                      func(ctx context.Context, args json.RawMessage) (json.RawMessage, error)
}

func (c command) tool() string { return c.group + "_" + c.verb }

// define makes a command of a function. The fields of Args, with their json
// and help tags, are its parameters; one without omitempty is required.
func define[Args, Result any](name, description string, run func(context.Context, Args) (Result, error)) command {
	group, verb, _ := strings.Cut(name, " ")
	return command{
		group: group, verb: verb, description: description, parameters: parametersOf(reflect.TypeFor[Args]()),
		run: func(ctx context.Context, raw json.RawMessage) (json.RawMessage, error) {
			var args Args
			if err := json.Unmarshal(raw, &args); err != nil {
				return nil, err
			}
			result, err := run(ctx, args)
			if err != nil {
				return nil, err
			}
			return jsontree.Compact(result)
		},
	}
}

// defineChange is define for a function that writes. It runs the function under the Service's write lock.
func defineChange[Args, Result any](s *Service, name, description string, run func(context.Context, Args) (Result, error)) command {
	return define(name, description, func(ctx context.Context, args Args) (Result, error) {
		return change(ctx, s, func(ctx context.Context) (Result, error) { return run(ctx, args) })
	})
}

// parameter is one argument, and encodes as its JSON Schema.
type parameter struct {
	Type        string   `json:"type"`
	Description string   `json:"description"`
	Choices     []string `json:"enum,omitempty"`

	name     string
	required bool
}

func parametersOf(args reflect.Type) []parameter {
	types := map[reflect.Kind]string{reflect.String: "string", reflect.Pointer: "string", reflect.Bool: "boolean", reflect.Int: "integer"}
	choices := map[string]string{"status": issue.Statuses, "priority": issue.Priorities}
	var parameters []parameter
	for _, field := range reflect.VisibleFields(args) {
		if name, option, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			parameters = append(parameters, parameter{
				name: name, required: option == "",
				Type: types[field.Type.Kind()], Description: field.Tag.Get("help"), Choices: strings.Fields(choices[name]),
			})
		}
	}
	return parameters
}

func schemaOf(parameters []parameter) json.RawMessage {
	schema := struct {
		Type       string        `json:"type"`
		Properties jsontree.Node `json:"properties"`
		Required   []string      `json:"required,omitempty"`
		Others     bool          `json:"additionalProperties"`
	}{Type: "object"}
	for _, p := range parameters {
		_ = jsontree.SetEncoded(&schema.Properties, p.name, p) // text always encodes
		if p.required {
			schema.Required = append(schema.Required, p.name)
		}
	}
	encoded, _ := jsontree.Compact(schema)
	return encoded
}

// checkArguments returns arguments that fit the parameters, or says which does not.
func checkArguments(parameters []parameter, raw json.RawMessage, onBehalfOf string) (json.RawMessage, error) {
	var args jsontree.Node
	if raw != nil && json.Unmarshal(raw, &args) != nil {
		return nil, fault.Errorf(api.CodeInvalid, "args must be an object")
	}
	for _, arg := range args.Members {
		at := slices.IndexFunc(parameters, func(p parameter) bool { return p.name == arg.Name })
		if at < 0 {
			return nil, fault.Errorf(api.CodeInvalid, "the command has no argument %q", arg.Name)
		}
		value, wanted := parameters[at].accept(arg.Value.JSON())
		if wanted != "" {
			return nil, fault.Errorf(api.CodeInvalid, "--%s must be %s", arg.Name, wanted)
		}
		args.Set(arg.Name, jsontree.FromJSON(value))
	}
	for _, p := range parameters {
		switch {
		case !p.required || args.Text(p.name) != "":
		case p.name == "workspace" && onBehalfOf != "":
			args.SetText(p.name, onBehalfOf)
		default:
			return nil, fault.Errorf(api.CodeInvalid, "--%s is required: %s", p.name, p.Description)
		}
	}
	return args.MarshalJSON()
}

// accept returns the value in the parameter's type, or what it should have been.
func (p parameter) accept(value json.RawMessage) (accepted json.RawMessage, wanted string) {
	var text string
	isText := json.Unmarshal(value, &text) == nil
	switch {
	case p.Type == "integer":
		// A command line sends its numbers as text.
		n, err := strconv.Atoi(strings.Trim(string(value), `"`))
		if err != nil || n < 1 {
			return nil, "a whole number, 1 or more"
		}
		return strconv.AppendInt(nil, int64(n), 10), ""
	case p.Type == "boolean" && string(value) != "true" && string(value) != "false":
		return nil, "true or false"
	case p.Type == "string" && !isText:
		return nil, "text"
	case len(p.Choices) > 0 && !slices.Contains(p.Choices, text):
		return nil, "one of " + strings.Join(p.Choices, ", ")
	default:
		return value, ""
	}
}
