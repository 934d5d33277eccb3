// Command guards checks that the simulations test the safety rules of the deciders and the lease. It removes each in
// turn, and fails unless the simulation then does. No file is changed: the compiler gets an overlay.
//
// Usage, from the root of the repository: guards [PATTERN [RAPID_FLAG...]]
//
// To add a rule, end its line with the comment "// guard: NAME", and list it in guards.go.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// markedFolders hold the guards.
var markedFolders = []string{"internal/topology", "internal/lease", "internal/gate", "internal/agent"}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "guards:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 0 {
		args = []string{""}
	}
	selected, err := matching(args[0])
	if err != nil {
		return err
	}
	marks, err := findMarks(".", markedFolders)
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "guards")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	simulator := simulator{folder: folder, flags: args[1:]}

	var missed []string
	passesUnchanged := map[string]bool{}
	for _, g := range selected {
		mark, isMarked := marks[g.name]
		if !isMarked {
			return fmt.Errorf("no line is marked as the guard %s", g.name)
		}
		if !passesUnchanged[g.suite] {
			if err := simulator.expectPass(g.suite); err != nil {
				return err
			}
			passesUnchanged[g.suite] = true
		}
		failure, err := simulator.runWithout(g, mark)
		if err != nil {
			return fmt.Errorf("without %s: %w", g.name, err)
		}
		if failure == "" {
			fmt.Printf("MISSED  %s\n", g.name)
			missed = append(missed, g.name)
		} else {
			fmt.Printf("caught  %-40s %.100s\n", g.name, failure)
		}
	}
	if len(missed) > 0 {
		return fmt.Errorf("the simulations pass without %s", strings.Join(missed, ", "))
	}
	return nil
}

func matching(pattern string) ([]guard, error) {
	names, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	selected := slices.DeleteFunc(slices.Clone(guards), func(g guard) bool { return !names.MatchString(g.name) })
	if len(selected) == 0 {
		return nil, fmt.Errorf("no guard matches %q", pattern)
	}
	return selected, nil
}

// simulator builds simulations in a temporary folder, and runs them with extra flags.
type simulator struct {
	folder string
	flags  []string
}

func (s simulator) expectPass(suite string) error {
	failure, err := s.run(suite)
	if failure != "" {
		return fmt.Errorf("%s fails with every guard in place: %s", suite, failure)
	}
	return err
}

// runWithout is run for a build that lacks one guard.
func (s simulator) runWithout(g guard, m mark) (failure string, err error) {
	mutant := filepath.Join(s.folder, "mutant.go")
	if err := os.WriteFile(mutant, []byte(m.mutate(g.removal)), 0o600); err != nil {
		return "", err
	}
	replacements, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{m.path: mutant}})
	if err != nil {
		return "", err
	}
	overlay := filepath.Join(s.folder, "overlay.json")
	if err := os.WriteFile(overlay, replacements, 0o600); err != nil {
		return "", err
	}
	return s.run(g.suite, "-overlay", overlay)
}

// testFailure matches the message of a failed test.
var testFailure = regexp.MustCompile(`(?m)^ *\w+\.go:\d+: (?:\[rapid\] )?(.+)`)

// run returns the first failure of a simulation, or "" if it passes. If it does not compile or ends in any other way than
// by a failed test, that is an error, since it says nothing about a guard.
func (s simulator) run(suite string, buildFlags ...string) (failure string, err error) {
	binary := filepath.Join(s.folder, "simulation")
	build := slices.Concat([]string{"test", "-vet=off", "-c", "-o", binary}, buildFlags, []string{"./" + suite})
	if output, err := exec.Command("go", build...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", suite, err, output)
	}

	flags := slices.Concat([]string{"-test.failfast", "-rapid.shrinktime=0"}, s.flags)
	if tests, isNoSimulation := testsOfOtherSuites[suite]; isNoSimulation {
		flags = []string{"-test.failfast", "-test.run=" + tests}
	}
	output, err := exec.Command(binary, flags...).CombinedOutput()
	if err == nil {
		return "", nil
	}
	exit, hasExited := errors.AsType[*exec.ExitError](err)
	message := testFailure.FindSubmatch(output)
	if !hasExited || exit.ExitCode() != 1 || message == nil {
		return "", fmt.Errorf("running %s: %w\n%s", suite, err, output)
	}
	return string(message[1]), nil
}
