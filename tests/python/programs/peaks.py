"""Has its peak at its end, or as a function returns."""
import sys


def load():
    return [bytes(100_000) for _ in range(100)]


def report():
    rows = load()
    print(len(rows))


if sys.argv[1] == 'end':
    ROWS = load()
else:
    report()
