"""Runs the workload of worker.py in two processes. The argument is the chunk size."""

import sys
from multiprocessing import Pool


def double_number(line: str) -> str:
    return f"{int(line) * 2}\n"


if __name__ == "__main__":
    with Pool(2) as pool:
        chunk_size = int(sys.argv[1])
        sys.stdout.writelines(pool.imap_unordered(double_number, sys.stdin, chunk_size))
