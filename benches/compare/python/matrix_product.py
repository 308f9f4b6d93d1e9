"""Usage: matrix_product.py COUNT. Multiplies two random matrices COUNT times."""

import sys

import numpy as np

SIZE = 1500

product_count = int(sys.argv[1])
matrix = np.random.default_rng(1).random((SIZE, SIZE))
trace = sum((matrix @ matrix).trace() for _ in range(product_count))
print(product_count, f"{trace:.0f}")
