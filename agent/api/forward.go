package api

import "context"

// Forward passes each request for a method on to another agent. What follows
// on its stream passes untouched, so hang-ups and raw bytes work as they would if the request had gone there directly.
func (s *Server) Forward(method string, to *Client) {
	s.route(method, func(ctx context.Context, x *exchange) {
		opened, err := to.session.OpenStream()
		if err != nil {
			x.finish(nil, to.pipe.loss())
			return
		}
		onward := newStream(opened)
		if err := writeLine(onward, x.request); err != nil {
			onward.Close()
			x.finish(nil, to.pipe.loss())
			return
		}
		x.join(ctx, onward)
	})
}
