"""Python calls the C library, which calls Python, which has a package and the standard library allocate."""

import ctypes
import dataclasses

import package

KEPT = []


@dataclasses.dataclass
class Row:
    cells: bytes = dataclasses.field(default_factory=package.make_cells)


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
def allocate(first, second):
    KEPT.append(Row())
    return 0


def sort_rows():
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, allocate)


sort_rows()
