#!/usr/bin/env bash
# Times `retrodict check` on a CSV of a million rows: a label, a date and three numbers.
set -euo pipefail
program=$(realpath "${1:-$(dirname "$0")/../build/retrodict}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

awk 'BEGIN {
  print "site,day,x,z,y"
  for (i = 0; i < 1000000; i++)
    printf "site %d,2024-%02d-%02d,%.6f,%.6f,%.6f\n", i % 50, i % 12 + 1, i % 28 + 1, rand(), rand(), rand()
}' >rows.csv
cat >rows.toml <<'TOML'
data = { file = "rows.csv" }
likelihood = { y = "normal(a + b * x, 1)" }
prior = { a = "normal(0, 1)", b = "normal(0, 1)" }
TOML
hyperfine --warmup 1 --runs 5 "'$program' check rows.toml"
