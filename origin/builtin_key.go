package origin

import (
	"context"

	"alicectl/agent/api"
)

// BuiltinKey is the key that admits requests to a project's built-in Runtime.
func (l Session) BuiltinKey(ctx context.Context, selection api.Selection) (string, error) {
	result, err := api.Call(ctx, l.link, api.MethodBuiltinKey, selection, api.CallOptions{})
	return result.Key, err
}
