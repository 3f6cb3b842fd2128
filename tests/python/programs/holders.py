"""Keeps a buffer behind each kind of named reference, and waits if it is told to."""
import json
import os
import signal
import sys
import types


class Prize:
    __slots__ = ('pixels',)

    def __init__(self):
        self.pixels = memoryview(bytearray(3_000_000))[:10]


class Shelf:
    def __init__(self, content):
        self.content = content


def wrap(captured):
    return lambda: captured


def serve():
    request = Shelf(wrap([0, {'hunter' + str(2): Prize()}]))
    if sys.argv[1:]:
        print('ready', os.getpid(), flush=True)
        signal.pause()
    os._exit(request is None)


ACCOUNT = types.SimpleNamespace()
for key, value in json.loads('{"hunter%d": [1]}' % 3).items():
    setattr(ACCOUNT, key, value)
SAMPLES = [bytearray(5_000_000)]
serve()
