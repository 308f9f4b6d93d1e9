"""A worker for `parun --worker`: reads one number per line and prints it doubled."""

import sys

for line in sys.stdin:
    sys.stdout.write(f"{int(line) * 2}\n")
    sys.stdout.flush()
