// Package interop holds the tests that run against the real OpenAlice: the
// unpacked native release that OPENALICE_RELEASE names and, in a second pass, a
// built checkout if OPENALICE_REFERENCE names one, with its Node on PATH.
// OpenAlice calls out by default, so they run on Linux only, in a network
// namespace of their own that has nothing but loopback.
package interop
