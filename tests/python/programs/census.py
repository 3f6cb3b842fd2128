"""Uses much of the standard library, and then prints how many objects of each class the collector knows."""
import argparse
import ast
import asyncio
import collections
import decimal
import email.parser
import gc
import logging
import os
import sqlite3
import unittest
import xml.dom.minidom


async def wait():
    await asyncio.sleep(1000)


def name_of(kind):
    prefix = '' if kind.__module__ in ('builtins', '__main__') else kind.__module__ + '.'
    return prefix + kind.__qualname__


with open(argparse.__file__) as source:
    TREE = ast.parse(source.read())
DOCUMENT = xml.dom.minidom.parseString('<a>' + '<b c="d">e</b>' * 300 + '</a>')
MESSAGE = email.parser.Parser().parsestr('Subject: hello\n\nworld')
DATABASE = sqlite3.connect(':memory:')
OTHERS = [decimal.Decimal(7), logging.getLogger('a.b'), unittest.TestSuite()]
LOOP = asyncio.new_event_loop()
TASKS = [LOOP.create_task(wait()) for _ in range(20)]
LOOP.run_until_complete(asyncio.sleep(0))
gc.disable()

# The first update fills caches with new objects. The list of all objects lacks itself.
COUNTS = collections.Counter()
COUNTS.update(map(name_of, []))
OBJECTS = gc.get_objects()
COUNTS.update(map(name_of, map(type, OBJECTS)))
COUNTS['list'] += 1
for name in COUNTS:
    print(COUNTS[name], name, flush=True)
os._exit(0)
