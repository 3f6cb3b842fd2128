"""Allocates where the interpreter's frames are least at rest."""

import ctypes
import os
import sys
import threading

libc = ctypes.CDLL(None)
KEPT = []


def generate():
    yield


def descend(depth):
    """At some depth, a generator's first frame has a chunk of its own, which is unmapped while it is on the chain."""
    generate()
    if depth:
        descend(depth - 1)
    elif not KEPT:
        KEPT.append(bytearray(7_000_001))


def never_end(started):
    started.release()
    while True:
        libc.fclose(ctypes.c_void_p(libc.fopen(b"/dev/null", b"r")))


class Last:
    def __del__(self, bytearray=bytearray):
        bytearray(7_000_002)


sys.setrecursionlimit(10_000)
descend(3000)
if os.fork() == 0:
    bytearray(7_000_003)
    os._exit(0)
os.wait()
libc.fopen.restype = ctypes.c_void_p
started = threading.Semaphore(0)
for _ in range(3):
    threading.Thread(target=never_end, args=[started], daemon=True).start()
    started.acquire()
sys.last = Last()
