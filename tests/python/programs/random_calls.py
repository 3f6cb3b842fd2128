"""Calls itself in random ways, calls malloc without the GIL, and prints the bytes that each stack should have."""

import collections
import ctypes
import functools
import json
import random
import sys
import threading

malloc = ctypes.CDLL(None).malloc
expected = collections.Counter()
lock = threading.Lock()


def allocate(dice):
    size = dice.randrange(1, 1000)
    frames, frame = [], sys._getframe(1)
    while frame:
        frames.append(f"{frame.f_code.co_qualname} {frame.f_code.co_filename}:{frame.f_lineno}")
        frame = frame.f_back
    with lock:
        expected["\n".join(frames)] += size
    malloc(size)


def go_on(dice, depth):
    for _ in range(dice.choice([1, 1, 2])):
        if depth == 0 or dice.random() < 0.3:
            allocate(dice)
        if depth > 0:
            dice.choice(WAYS)(dice, depth - 1)


def from_two_lines(dice, depth):
    if dice.random() < 0.5:
        go_on(dice, depth)
    else:
        go_on(dice, depth)


def from_native_code(dice, depth):
    sorted([depth], key=functools.partial(go_on, dice))


def from_a_generator(dice, depth):
    def inner():
        yield go_on(dice, depth)
        yield allocate(dice)

    def outer():
        yield from inner()

    generator = outer()
    next(generator)
    for _ in generator:
        pass


def from_a_coroutine(dice, depth):
    async def inner():
        go_on(dice, depth)

    async def outer():
        await inner()

    try:
        outer().send(None)
    except StopIteration:
        allocate(dice)


class Größe:
    def __init__(self, dice, depth):
        self.dice, self.depth = dice, depth
        allocate(dice)
        self.值

    @property
    def 值(self):
        return [go_on(self.dice, self.depth) for _ in "1"]


def from_short_lived_code(dice, depth):
    """The next code object is likely to get this one's address."""
    source = "\n" * dice.randrange(3000) + "go_on(dice, depth)"
    exec(compile(source, f"made_{dice.randrange(99)}_🐍.py", "exec"), globals(), {"dice": dice, "depth": depth})


WAYS = [go_on, from_two_lines, from_native_code, from_a_generator, from_a_coroutine, Größe, from_short_lived_code]


def descend(dice, depth):
    return descend(dice, depth - 1) if depth else go_on(dice, 1)


def work(seed):
    dice = random.Random(seed)
    for _ in range(10):
        go_on(dice, 6)
    descend(dice, 600)


threads = [threading.Thread(target=work, args=[seed]) for seed in range(2)]
for thread in threads:
    thread.start()
work(2)
for thread in threads:
    thread.join()
print(json.dumps(expected))
