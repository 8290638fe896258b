//go:build linux

// Command server measures the klms server beside a plain pion forwarder. Each runs
// in a process of its own, with real WebRTC clients on loopback. docs/benchmarks.md
// has the results.
//
//	go run ./bench/server [-runs N] [-duration DUR] [-listeners N] [-only TEXT]
package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// A scenario is a load. The talkers listen too.
type scenario struct {
	name                    string
	rooms, talkers, members int // the last two in each room
	oneCore                 bool
}

var comparisons = []scenario{
	{name: "3 talkers, 100 listeners", rooms: 1, talkers: 3, members: 103},
	{name: "1 talker, 100 listeners", rooms: 1, talkers: 1, members: 101},
	{name: "50 rooms of 4, 1 talks", rooms: 50, talkers: 1, members: 4},
	{name: "50 rooms of 4, 3 talk", rooms: 50, talkers: 3, members: 4},
}

func main() {
	serve(os.Getenv(serveVariable))
	runs := flag.Int("runs", 5, "take the median of `N` interleaved runs of each comparison")
	duration := flag.Duration("duration", 4*time.Second, "measure each run for `DUR`")
	listeners := flag.Int("listeners", 500, "put `N` listeners on the server that has one core")
	only := flag.String("only", "", "run only the scenarios with `TEXT` in their name")
	flag.Parse()
	if flag.NArg() > 0 || *runs < 1 || *listeners < 1 || *duration <= 0 {
		flag.Usage()
		os.Exit(2)
	}
	capacity := scenario{name: fmt.Sprintf("one core, %d listeners", *listeners), rooms: 1, talkers: 3, members: 3 + *listeners, oneCore: true}
	if err := printAll(append(comparisons, capacity), *only, *runs, *duration); err != nil {
		fmt.Fprintln(os.Stderr, "server:", err)
		os.Exit(1)
	}
}

func printAll(scenarios []scenario, only string, runs int, duration time.Duration) error {
	fmt.Println("| Load | Server | µs per frame | Times cheaper | % of a core | Lost % | Delay p99 ms: leader | others | KiB each | All join in s |")
	fmt.Println("|---|---|---|---|---|---|---|---|---|---|")
	for _, s := range scenarios {
		if !strings.Contains(s.name, only) {
			continue
		}
		if s.oneCore {
			ours, err := measure(klms, s, 3*duration)
			if err != nil {
				return err
			}
			printRow(s.name, klms, ours, "")
			continue
		}
		ours, theirs, err := compare(s, runs, duration)
		if err != nil {
			return err
		}
		printRow(s.name, plain, theirs, "")
		printRow("", klms, ours, fmt.Sprintf("%.2f", theirs.microsPerFrame/ours.microsPerFrame))
	}
	return nil
}

// compare returns the medians of runs in which the two servers take turns.
func compare(s scenario, runs int, duration time.Duration) (ours, theirs result, err error) {
	var results [2][]result
	for range runs {
		for i, system := range []system{klms, plain} {
			r, err := measure(system, s, duration)
			if err != nil {
				return ours, theirs, err
			}
			results[i] = append(results[i], r)
		}
	}
	return medians(results[0]), medians(results[1]), nil
}

func medians(all []result) (median result) {
	for i, field := range median.fields() {
		slices.SortFunc(all, func(a, b result) int { return cmp.Compare(*a.fields()[i], *b.fields()[i]) })
		*field = *all[len(all)/2].fields()[i]
	}
	return median
}

func printRow(load string, system system, r result, ratio string) {
	fmt.Printf("| %s | %s | %.2f | %s | %.1f | %.2f | %.1f | %.1f | %.0f | %.2f |\n", load, system.name,
		r.microsPerFrame, ratio, r.corePercent, r.lostPercent, r.leaderMs, r.othersMs, r.kibEach, r.joinSeconds)
}
