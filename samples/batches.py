"""A job that keeps more than it means to: a view pins each batch's matrix, and a cache has no bound."""
import functools

import numpy

SAMPLES: list[object] = []


@functools.lru_cache(maxsize=None)
def describe(customer: int) -> str:
    return f'customer {customer} ' * 10


def run_batch(number: int) -> None:
    SAMPLES.append(numpy.ones((1000, 1000))[:2])
    for customer in range(number * 5000, (number + 1) * 5000):
        describe(customer)


for batch in range(5):
    run_batch(batch)
