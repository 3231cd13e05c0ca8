import { readFileSync } from "node:fs";
import { FEATURE_NAMES, predictMargin } from "./Scorer.mjs";

const values = new Float32Array(new Uint8Array(readFileSync("rows")).buffer);
const width = FEATURE_NAMES.length;
const rows = Array.from({ length: $ROWS }, (_, i) => [...values.subarray(i * width, (i + 1) * width)]);
for (let pass = 0; pass < $PASSES; pass++) {
  let total = 0;
  const start = process.hrtime.bigint();
  for (const row of rows) {
    const margins = predictMargin(row);
    total += typeof margins === "number" ? margins : margins[0];
  }
  console.log(String(process.hrtime.bigint() - start), total);
}
