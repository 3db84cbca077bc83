// Command fakealice plays the programs that a Runtime is made of, so that tests
// need neither Node nor OpenAlice. Linked as node, or as a release's openalice,
// it is OpenAlice's Guardian, Alice and UTA, with the habits that matter here:
// UTA holds no lock, children outlive a killed Guardian, a lock is judged by
// its pid alone, and the first start may pin a port. As "fakealice serve PORT" it is
// a plain Web server, for the command provider, and as "fakealice detach" a
// program that leaves its session.
//
// Files in the home steer it:
//
//	fakealice-fail      Alice, or the server, prints this file and exits 3
//	fakealice-hold      Alice, or the server, does not answer while it exists
//	fakealice-stubborn  the server ignores SIGTERM
//	fakealice-linger    the Guardian stays "stopping" while it exists
//	fakealice-down      UTA does not answer while it exists
//	fakealice-offline   every account is offline while it exists
//	fakealice-staged    every account has an order awaiting approval while it exists
//	fakealice-task      a task is running while it exists
//	fakealice-login     the API answers 401 while it exists
//	fakealice-pin       the first start writes this to ports.json
package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"alicectl/probe"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	err := run(ctx, strings.Join(os.Args[1:], " "))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(3)
	}
}

func run(ctx context.Context, args string) error {
	switch args {
	case "--version":
		fmt.Println("v22.19.0")
		return nil
	case "scripts/guardian/prod.mjs":
		return guard(ctx, []string{"dist/main.js"}, []string{"services/uta/dist/uta.js"})
	case "--internal-role guardian":
		return guard(ctx, []string{"--internal-role", "alice"}, []string{"--internal-role", "uta"})
	case "dist/main.js", "--internal-role alice":
		return alice(ctx)
	case "detach":
		if _, err := syscall.Setsid(); err != nil {
			return err
		}
		fmt.Println("detached")
		fallthrough
	case "services/uta/dist/uta.js", "--internal-role uta":
		<-ctx.Done()
		return nil
	}
	if len(os.Args) < 3 || os.Args[1] != "serve" {
		return fmt.Errorf("no part is played for %q", args)
	}
	fmt.Printf("arguments: %q\n", os.Args[3:])
	if steered("stubborn") {
		ctx = context.WithoutCancel(ctx)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp4", "127.0.0.1:"+os.Args[2])
	if err != nil {
		return err
	}
	return serve(ctx, listener)
}

func steering(name string) string {
	return filepath.Join(os.Getenv("OPENALICE_HOME"), "fakealice-"+name)
}

func steered(name string) bool {
	_, err := os.Stat(steering(name))
	return err == nil
}

func serve(ctx context.Context, listener net.Listener) error {
	if text, err := os.ReadFile(steering("fail")); err == nil {
		return fmt.Errorf("%s", text)
	}
	routes := tradingRoutes()
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case steered("hold"):
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.URL.Path == probe.AuthStatusPath, r.URL.Path == "/healthz":
			fmt.Fprint(w, `{"authed":true,"tokenConfigured":true}`)
		case strings.HasPrefix(r.URL.Path, "/api/") && os.Args[1] != "serve":
			routes.ServeHTTP(w, r)
		default:
			http.NotFound(w, r)
		}
	})}
	context.AfterFunc(ctx, func() { server.Close() })
	_ = server.Serve(listener)
	return nil
}
