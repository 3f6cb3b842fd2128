"""Does what programs do with the standard library, takes a snapshot in the middle of it, and leaks nothing."""
import asyncio
import collections
import concurrent.futures
import contextvars
import csv
import ctypes
import dataclasses
import datetime
import decimal
import enum
import functools
import hashlib
import io
import itertools
import json
import logging
import lzma
import multiprocessing
import operator
import pickle
import queue
import re
import sqlite3
import ssl
import struct
import subprocess
import threading
import typing
import weakref
import xml.etree.ElementTree

REQUEST = contextvars.ContextVar('request')
LOCAL = threading.local()
Pair = collections.namedtuple('Pair', 'left right')


class Color(enum.Enum):
    RED = 1


class Cell(ctypes.Structure):
    _fields_ = [('value', ctypes.c_int), ('name', ctypes.c_char_p)]


@dataclasses.dataclass
class Owner:
    parts: typing.Optional[list] = None

    def method(self, *_):
        return 0

    def count(self):
        yield from itertools.count()


def fail(owner):
    try:
        raise KeyError(owner)
    except KeyError as error:
        return error


def tie_knots():
    """Makes a cycle through each kind of object, for the collector to break."""
    for make in [
        lambda it: collections.OrderedDict(a=it), lambda it: collections.defaultdict(it.method),
        lambda it: collections.deque([it] * 70), lambda it: functools.partial(print, it, end=it),
        lambda it: functools.lru_cache(4)(it.method), lambda it: itertools.tee([it]), lambda it: itertools.cycle([it]),
        lambda it: Pair(it, 0), lambda it: iter({0: it}.items()), lambda it: operator.itemgetter(it), fail,
        lambda it: type('Made', (), {'it': it})(), lambda it: property(it.method), lambda it: slice(it),
        lambda it: xml.etree.ElementTree.Element('a', b=it), lambda it: weakref.ref(Owner, it.method),
        lambda it: ctypes.CFUNCTYPE(ctypes.c_int)(it.method), lambda it: json.JSONDecoder(object_hook=it.method),
        lambda it: (numbers := it.count(), next(numbers)), lambda it: typing.List[int].copy_with((int,)),
        lambda it: (waiting := queue.SimpleQueue(), waiting.put(it)), lambda it: ctypes.py_object(it),
        lambda it: (context := contextvars.Context(), context.run(REQUEST.set, it)),
        lambda it: (local := threading.local(), setattr(local, 'it', it)),
        lambda it: (pickler := pickle.Pickler(io.BytesIO()), pickler.dump(it)),
    ]:
        owner = Owner()
        owner.parts = make(owner)


def work(number):
    LOCAL.rows = rows = [{'id': each, 'price': str(decimal.Decimal(each) / 7)} for each in range(number, number + 50)]
    text = io.StringIO()
    csv.DictWriter(text, ['id', 'price']).writerows(pickle.loads(pickle.dumps(json.loads(json.dumps(rows)))))
    packed = lzma.compress(re.sub(r'(\d)\.', r'\1,', text.getvalue()).encode(), preset=0)
    database = sqlite3.connect(':memory:')
    database.create_function('twice', 1, lambda value: 2 * value)
    database.execute('select twice(?)', [number]).fetchall()
    database.close()
    xml.etree.ElementTree.fromstring('<a><b c="d">e</b></a>').findall('b')
    logging.getLogger('work').debug('%s %s', datetime.datetime.strptime('2020', '%Y'), Cell(number, b'cell'))
    return struct.unpack('4q', hashlib.sha256(packed).digest())


async def serve(pool):
    REQUEST.set([Color.RED])
    sleepers = [asyncio.create_task(asyncio.sleep(100, [each])) for each in range(5)]
    await asyncio.gather(*(asyncio.get_running_loop().run_in_executor(pool, work, each) for each in range(6)))
    tie_knots()
    sorted([[1.5], [2.5]], key=lambda row: row[0] > 2 and ctypes.CDLL(None).heapscope_snapshot(b'middle') and 0)
    for sleeper in sleepers:
        sleeper.cancel()


if __name__ == '__main__':
    SECURITY = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    subprocess.run(['true'], check=True)
    child = multiprocessing.get_context('fork').Process(target=work, args=[1])
    child.start()
    child.join()
    with concurrent.futures.ThreadPoolExecutor(2) as threads:
        asyncio.run(serve(threads))
    tie_knots()
