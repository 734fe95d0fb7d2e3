package testenv

import (
	"flag"
	"os"
)

// FixSeed gives rapid's tests the same inputs on every run, unless RAPID_SEED names others.
func FixSeed() {
	if os.Getenv("RAPID_SEED") == "" {
		_ = flag.Set("rapid.seed", "1")
	}
}
