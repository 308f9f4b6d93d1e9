"""Usage: eigenvalues.py SIZE. Prints the sum of the eigenvalues of a random matrix."""

import sys

import numpy as np

size = int(sys.argv[1])
matrix = np.random.default_rng(size).random((size, size))
print(size, f"{np.linalg.eigvals(matrix).sum().real:.3f}")
