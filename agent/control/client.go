package control

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"syscall"

	"github.com/google/uuid"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/logs"
	"alicectl/probe/tempdir"
)

const (
	maxRequest  = 64 << 10
	maxResponse = 1 << 20
)

// Codes that a server sends.
const (
	codeTooLarge       = "request_too_large"
	codeInvalidJSON    = "invalid_json"
	codeProtocol       = "incompatible_protocol"
	codeInvalidRequest = "invalid_request"
	codeUnknownMethod  = "method_not_found"
)

// ErrNobody means that no Guardian listens at an endpoint.
var ErrNobody = errors.New("no Guardian is listening")

type request struct {
	Protocol int      `json:"protocol"`
	ID       string   `json:"id"`
	Method   string   `json:"method"`
	Params   struct{} `json:"params"`
}

type response struct {
	Protocol int             `json:"protocol"`
	ID       *string         `json:"id"`
	OK       bool            `json:"ok"`
	Result   json.RawMessage `json:"result,omitempty"`
	Error    refusal         `json:"error,omitzero"`
}

type refusal struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Status asks the Guardian at endpoint how the project's Runtime is.
func Status(ctx context.Context, endpoint string, project api.Identity, secrets logs.Secrets) (api.Status, error) {
	result, err := ask(ctx, endpoint, MethodStatus)
	if err != nil {
		return api.Status{}, err
	}
	if isInTempDir(endpoint) { // whatever watches a Runtime keeps its socket from being swept
		tempdir.Touch(endpoint)
	}
	return Normalize(result, project, secrets)
}

// Stop asks the Guardian at endpoint to stop. It answers before it does.
func Stop(ctx context.Context, endpoint string) error {
	_, err := ask(ctx, endpoint, MethodStop)
	return err
}

func ask(ctx context.Context, endpoint, method string) (json.RawMessage, error) {
	id := uuid.NewString()
	line, err := exchange(ctx, endpoint, request{Protocol: Protocol, ID: id, Method: method})
	switch {
	case err == nil:
		return parseResponse(line, id)
	case errors.Is(ctx.Err(), context.Canceled):
		return nil, ctx.Err()
	case ctx.Err() != nil, errors.Is(err, syscall.EAGAIN), isTimeout(err): // EAGAIN: its backlog is full
		return nil, fault.Errorf(fault.CodeTimedOut, "the Guardian does not answer at %s", endpoint)
	case isAny(err, syscall.ENOENT, syscall.ECONNREFUSED, syscall.ENOTSOCK, syscall.ENOTDIR, syscall.EPIPE):
		return nil, ErrNobody
	case len(line) >= maxResponse:
		return nil, fault.Errorf(fault.CodeResponseTooLarge, "the Guardian's answer is over %d MiB", maxResponse>>20)
	case isAny(err, io.EOF, syscall.ECONNRESET):
		return nil, fault.Errorf(fault.CodeUnexpectedEnd, "the Guardian hung up without an answer")
	default:
		return nil, fault.Wrap(err, "the Guardian cannot be reached")
	}
}

func exchange(ctx context.Context, endpoint string, sent request) ([]byte, error) {
	if err := checkDir(endpoint); err != nil {
		return nil, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", endpoint)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if err := json.NewEncoder(conn).Encode(sent); err != nil {
		return nil, err
	}
	return bufio.NewReader(io.LimitReader(conn, maxResponse)).ReadBytes('\n')
}

func parseResponse(line []byte, id string) (json.RawMessage, error) {
	var got response
	if !decodeObject(line, &got) {
		return nil, fault.Errorf(fault.CodeInvalidResponse, "the Guardian's answer is not a JSON object")
	}
	switch {
	case got.Protocol != Protocol, got.Error.Code == codeProtocol:
		return nil, fault.Errorf(fault.CodeIncompatible, "the Guardian speaks another control protocol than %d", Protocol)
	case got.ID == nil || *got.ID != id:
		return nil, fault.Errorf(fault.CodeIncompatible, "the Guardian answered another request")
	case !got.OK:
		code := cmp.Or(fault.Code(matching(got.Error.Code, isIdent)), fault.CodeControl)
		return nil, fault.Errorf(code, "the Guardian refused: %s",
			cmp.Or(CleanDetail(got.Error.Message, logs.Secrets{}), "it gave no reason"))
	}
	return got.Result, nil
}

// decodeObject passes over fields of the wrong type, as OpenAlice does, and
// reports whether data is a JSON object at all.
func decodeObject[T any](data []byte, into *T) bool {
	var fields map[string]json.RawMessage
	if json.Unmarshal(data, &fields) != nil || fields == nil {
		return false
	}
	_ = json.Unmarshal(data, into)
	return true
}

func isTimeout(err error) bool {
	failure, ok := errors.AsType[net.Error](err)
	return ok && failure.Timeout()
}

func isAny(err error, targets ...error) bool {
	for _, target := range targets {
		if errors.Is(err, target) {
			return true
		}
	}
	return false
}
