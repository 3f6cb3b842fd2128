#!/usr/bin/env python3
"""Shows what takes the room in traces: their largest columns as stored, their entropy, and what xz makes of them."""

import argparse
import ctypes
import lzma
import math
import struct
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

# docs/trace-format.md has these numbers. The codec of each kind of chunk lists its columns in an enumeration.
HEADER_BYTES = 16
PLAIN, COMPRESSED, HEAD_CHECKSUM, IN_PLANES = 2, 3, 4, 5
MORE = 0x80

zstd = ctypes.CDLL("libzstd.so.1")
for function in (zstd.ZSTD_findFrameCompressedSize, zstd.ZSTD_getFrameContentSize):
    function.argtypes, function.restype = [ctypes.c_char_p, ctypes.c_size_t], ctypes.c_size_t
zstd.ZSTD_decompress.argtypes = [ctypes.c_char_p, ctypes.c_size_t] * 2


def varint_at(data: bytes, at: int) -> tuple[int, int]:
    """The value, and where it ends."""
    value = shift = 0
    while data[at] & MORE:
        value, shift, at = value | (data[at] - MORE) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def frames(stored: bytes, count: int) -> Iterator[bytes]:
    for _ in range(count):
        size = zstd.ZSTD_findFrameCompressedSize(stored, len(stored))
        expanded = ctypes.create_string_buffer(zstd.ZSTD_getFrameContentSize(stored, size))
        zstd.ZSTD_decompress(expanded, len(expanded), stored, size)
        yield expanded.raw
        stored = stored[size:]


def expand(field: int, stored: bytes) -> bytes:
    if field != IN_PLANES:
        return next(frames(stored, 1)) if field == COMPRESSED else stored
    firsts, seconds, others = (iter(plane) for plane in frames(stored, 3))
    column = bytearray()
    for first in firsts:
        column.append(first)
        if first & MORE:
            column.append(next(seconds))
        while column[-1] & MORE:
            column.append(next(others))
    return bytes(column)


def columns(trace: bytes) -> Iterator[tuple[tuple[int, int], int, bytes]]:
    """For each column of each chunk: the chunk's kind with the column's index, the payload's field, and the bytes."""
    end = HEADER_BYTES
    while end < len(trace):
        kind, size = struct.unpack_from("<II", trace, end)
        at, end, index = end + HEADER_BYTES, end + HEADER_BYTES + size, 0
        while at < end:
            field = trace[at] >> 3
            length, at = (8, at + 1) if field == HEAD_CHECKSUM else varint_at(trace, at + 1)
            if field in (PLAIN, COMPRESSED, IN_PLANES):
                yield (kind, index), field, trace[at:at + length]
                index += 1
            at += length


def entropy_bytes(column: bytes) -> float:
    """Of its values, taken one by one. A column of bytes is read as if it had varints."""
    counts: Counter[int] = Counter()
    at = 0
    column += b"\0"
    while at < len(column):
        value, at = varint_at(column, at)
        counts[value] += 1
    total = counts.total()
    return sum(count * math.log2(total / count) for count in counts.values()) / 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", nargs="+", type=Path)
    print("| Trace | Chunk kind | Column | Stored, kB | Entropy, kB | `xz`, kB |\n" + "|---" * 6 + "|")
    for path in parser.parse_args().traces:
        sizes: Counter[tuple[int, int]] = Counter()
        whole: dict[tuple[int, int], bytes] = defaultdict(bytes)
        for key, field, stored in columns(path.read_bytes()):
            sizes[key] += len(stored)
            whole[key] += expand(field, stored)
        for key, size in sizes.most_common(3):
            figures = size, entropy_bytes(whole[key]), len(lzma.compress(whole[key], preset=9 | lzma.PRESET_EXTREME))
            print(f"| {path.name}", *key, *(f"{figure / 1000:,.0f}" for figure in figures), sep=" | ", end=" |\n")


if __name__ == "__main__":
    main()
