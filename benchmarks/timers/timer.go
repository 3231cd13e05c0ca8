package main

import (
	"encoding/binary"
	"fmt"
	"os"
	"time"

	scorer "verify/scorer-Scorer"
)

func main() {
	file, _ := os.Open("rows")
	rows := make([]float32, $ROWS*scorer.NumFeatures)
	if err := binary.Read(file, binary.LittleEndian, rows); err != nil {
		panic(err)
	}
	for pass := 0; pass < $PASSES; pass++ {
		total, start := 0.0, time.Now()
		for at := 0; at < len(rows); at += scorer.NumFeatures {
			margins, _ := scorer.PredictMargin(rows[at : at+scorer.NumFeatures])
			total += float64(margins[0])
		}
		fmt.Println(time.Since(start).Nanoseconds(), total)
	}
}
