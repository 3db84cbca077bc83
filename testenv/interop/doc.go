// Package interop holds the tests that run against the real OpenAlice, a built
// checkout that OPENALICE_REFERENCE names, with its Node on PATH. OpenAlice
// calls out by default, so they run on Linux only, in a network namespace of
// their own that has nothing but loopback.
package interop
