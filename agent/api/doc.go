// Package api is the agent protocol: the typed requests, results and
// events that pass between the origin and an agent, and the wire that carries
// them.
//
// The wire needs only a byte pipe. The agent writes a marker line, and from
// then on the pipe carries multiplexed streams, one per request. The origin
// writes one JSON line on a stream; the agent answers with any number of event
// lines and then one line holding a result or an error. The origin does not
// wait for the marker before it sends, so a request costs one round trip.
//
// New methods and new fields do not change Version. An agent lists the methods
// that it has in its answer to Hello.
package api
