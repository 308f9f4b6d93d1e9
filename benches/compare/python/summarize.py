"""Prints the name of a CSV file and the max sum of its values for one key."""

import sys

import pandas as pd  # type: ignore[import-not-found,import-untyped,unused-ignore]

table = pd.read_csv(sys.argv[1])
print(sys.argv[1], table.groupby("key")["value"].sum().max())
