package main

import (
	"fmt"
	"math"
	"net"
	"time"
)

// turn is so short that what else the machine does slows both servers of a pair of turns alike.
const turn = 25 * time.Millisecond

// compare loads two servers in turns. It prints how many commands each got, the ratio of the first one's rate to the
// baseline's, and the margin of that ratio at 95% confidence.
func compare(measured, baseline []net.Conn, round []exchange) error {
	servers := [2][]net.Conn{measured, baseline}
	var commands [2]int
	var logRatios []float64
	for began := time.Now(); time.Since(began) < *duration; {
		var rates [2]float64
		first := len(logRatios) % 2 // Neither always goes first.
		for _, i := range []int{first, 1 - first} {
			result, err := hammer(servers[i], round, turn)
			if err != nil {
				return err
			}
			commands[i] += result.commands()
			rates[i] = result.rate()
		}
		if rates[0] > 0 && rates[1] > 0 { // Otherwise the machine stood still for a whole turn.
			logRatios = append(logRatios, math.Log(rates[0]/rates[1]))
		}
	}
	mean, standardError := meanOf(logRatios)
	fmt.Printf("%d %d %.4f %.4f\n", commands[0], commands[1], math.Exp(mean), 1.96*standardError)
	return nil
}

func meanOf(samples []float64) (mean, standardError float64) {
	count := float64(len(samples))
	for _, sample := range samples {
		mean += sample / count
	}
	var variance float64
	for _, sample := range samples {
		variance += (sample - mean) * (sample - mean) / (count - 1)
	}
	return mean, math.Sqrt(variance / count)
}
