package agent

import (
	"context"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// serveWeb connects the relay to a Runtime's Web server.
func (a *Agent) serveWeb() error {
	compressor, err := api.NewCompressor()
	if err != nil {
		return err
	}
	api.HandleStream(&a.server, api.MethodWeb, func(ctx context.Context, params api.WebParams) (api.Duplex, error) {
		conn, err := dial(ctx, api.DialParams{Port: params.Instance.Port})
		if err != nil {
			return nil, err
		}
		if err := a.confirmInstance(ctx, params); err != nil {
			conn.Close()
			return nil, err
		}
		return compressor.Compress(conn), nil
	})
	return nil
}

// confirmInstance checks that a connection which has just been made reached the instance.
// The instance held the port before, so it is enough that it still does afterwards.
func (a *Agent) confirmInstance(ctx context.Context, params api.WebParams) error {
	runtime, err := a.runtime(ctx, params.Selection, api.Overrides{}, nil)
	if err != nil {
		return err
	}
	if !params.Instance.HoldsPort(runtime.Observe(ctx, api.DefaultStatusWait).Status) {
		return fault.Errorf(api.CodeIdentity, "the agent cannot confirm that the same process still has port %d", params.Instance.Port)
	}
	return nil
}
