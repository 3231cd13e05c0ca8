using System;
using System.Diagnostics;
using System.IO;
using System.Runtime.InteropServices;

ReadOnlySpan<float> rows = MemoryMarshal.Cast<byte, float>(File.ReadAllBytes("rows").AsSpan());
for (int pass = 0; pass < $PASSES; pass++)
{
    double total = 0;
    var watch = Stopwatch.StartNew();
    for (int at = 0; at < rows.Length; at += Scorer.FeatureCount)
    {
        total += Scorer.PredictMargin(rows.Slice(at, Scorer.FeatureCount))[0];
    }
    Console.WriteLine($"{watch.Elapsed.Ticks * 100} {total:R}");
}
