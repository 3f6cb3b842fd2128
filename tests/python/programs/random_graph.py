"""Joins nodes at random, by every kind of reference, and drops most of them.

A child then runs the collector, and prints of each node whether that freed it, or left it although nothing reaches it.
"""
import collections
import functools
import gc
import json
import os
import random
import sys
import weakref

import links


class Node:
    def method(self):
        pass


class Slots:
    __slots__ = ('value',)

    def __init__(self, value):
        self.value = value


class Plain:
    def __init__(self, value):
        self.value = value


class HiddenWithDict(links.Hidden):
    pass


def linked(kind, node):
    link = kind()
    link.set(node)
    return link


def suspended(node):
    yield node


def started(node):
    generator = suspended(node)
    next(generator)
    return generator


def raising(node):
    try:
        raise ValueError
    except ValueError as error:
        yield error


def raised(node):
    return list(raising(node))[0]


def with_dict(node):
    holder = Plain(node)
    vars(holder)
    return holder


def cached(node):
    function = functools.lru_cache(4)(id)
    function(node)
    return function


def in_class(node):
    return type('Holder', (), {'value': node})


WAYS = [
    lambda node: node, lambda node: [node], lambda node: (1, node), lambda node: {node: 1}, lambda node: {'k': node},
    lambda node: {node}, lambda node: lambda: node, lambda node: lambda given=node: 0, lambda node: node.method,
    lambda node: collections.deque([0] * 70 + [node]), lambda node: collections.OrderedDict({node: 1}),
    lambda node: collections.defaultdict(int, k=node), lambda node: functools.partial(print, node),
    lambda node: iter([node]), lambda node: slice(node), Slots, Plain, with_dict, started, suspended, raised, cached,
    in_class, functools.partial(linked, links.Traced),
]
WAYS += [functools.partial(linked, links.Hidden), functools.partial(linked, HiddenWithDict)] * 3


def build(chance):
    """Returns the nodes to keep, and the addresses of those that they reach."""
    kept, reached = [], set()
    for _ in range(300):
        nodes = [Node() for _ in range(chance.randint(1, 5))]
        targets = [[chance.randrange(len(nodes)) for _ in range(chance.randint(0, 2))] for _ in nodes]
        for node, indexes in zip(nodes, targets):
            node.edges = [chance.choice(WAYS)(nodes[index]) for index in indexes]
            node.watched = weakref.ref(chance.choice(nodes))
        if chance.random() < 0.2:
            kept.append(nodes[0])
            seen = [0]
            for index in seen:
                seen.extend(set(targets[index]) - set(seen))
            reached.update(id(nodes[index]) for index in seen)
    return kept, reached


def addresses_of_nodes():
    return {id(each) for each in gc.get_objects() if type(each) is Node}


gc.disable()
KEPT, REACHED = build(random.Random(int(sys.argv[1])))
child = os.fork()
if child == 0:
    before = addresses_of_nodes()
    for _ in range(10):
        gc.collect()
    after = addresses_of_nodes()
    # A block starts 32 bytes before such an object.
    print(json.dumps({hex(node - 32): 'reachable' if node in REACHED else 'leaked' if node in after else 'garbage'
                      for node in before}), flush=True)
    os.execv('/bin/true', ['true'])
os.waitpid(child, 0)
os._exit(0)
