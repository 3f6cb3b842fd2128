#!/usr/bin/env python3
"""What a production recording costs Redis under redis-benchmark on loopback: throughput, and the slowest request."""

import argparse
import contextlib
import csv
import itertools
import json
import os
import re
import shlex
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from measuring import asked, printed, recorded


@dataclass
class Server:
    pid: int  # of `record`, if it is recorded
    port: int


@dataclass
class Load:
    requests_a_second: float
    slowest_ms: float
    recorder_share: float  # of one processor
    folds: int


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextlib.contextmanager
def redis(options: str | None, keys: int) -> Iterator[Server]:
    """Yield a full server, which is recorded unless `options` is None."""
    port = free_port()
    line = f"redis-server --bind 127.0.0.1 --port {port} --save '' --enable-debug-command local"
    command = shlex.split(line if options is None else recorded(line, options))
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while subprocess.run(["redis-cli", "-p", str(port), "ping"], capture_output=True).returncode != 0:
                if server.poll() is not None:
                    raise SystemExit(f"{shlex.join(command)}: status {server.returncode}")
                time.sleep(0.05)
            printed(f"redis-cli -p {port} debug populate {keys} key 100")
            yield Server(server.pid, port)
        finally:
            server.terminate()


def recorder_seconds(server: Server) -> float:
    """The processor time so far of the child of `record` that has its name."""
    children = Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()
    rows = [Path(f"/proc/{child}/stat").read_text().split() for child in children]
    return sum(int(row[13]) + int(row[14]) for row in rows if row[1] == "(heapscope)") / os.sysconf("SC_CLK_TCK")


def inode_of_trace() -> int:
    """Each fold replaces the file."""
    return os.stat("trace").st_ino if os.path.exists("trace") else 0


def load(server: Server, seconds: float, keys: int) -> Load:
    batch = 100_000
    # redis-benchmark never gives up on a server that has died.
    line = f"timeout 300 redis-benchmark -p {server.port} -n {batch} -r {keys} -d 100 -t set,get --csv"
    requests, slowest, inodes = 0, 0.0, [inode_of_trace()]
    start, recorder_start = time.perf_counter(), recorder_seconds(server)
    while (spent := time.perf_counter() - start) < seconds:
        for row in csv.DictReader(printed(line).splitlines()):
            requests += batch
            slowest = max(slowest, float(row["max_latency_ms"]))
        inodes.append(inode_of_trace())
    folds = sum(before != after for before, after in itertools.pairwise(inodes))
    return Load(requests / spent, slowest, (recorder_seconds(server) - recorder_start) / spent, folds)


def fork_ms(port: int) -> float:
    """As Redis times its own fork; the median of three."""
    times = []
    for _ in range(3):
        printed(f"redis-cli -p {port} bgsave")
        while "rdb_bgsave_in_progress:1" in (info := printed(f"redis-cli -p {port} info")):
            time.sleep(0.05)
        times += [int(found) / 1e3 for found in re.findall(r"latest_fork_usec:(\d+)", info)]
    Path("dump.rdb").unlink()  # the next server would load it, and crash on being filled meanwhile
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--options", default="--sample 512KiB --snapshot 1m --keep 100MB", help="of record")
    parser.add_argument("--seconds", type=float, default=65, help="of load in each run; more than the interval")
    parser.add_argument("--rounds", type=int, default=3, help="in each, one untraced run and one recorded")
    parser.add_argument("--keys", type=int, default=1_000_000)
    arguments = parser.parse_args()

    plain, traced, forks, pauses = [], [], [], []
    for _ in range(arguments.rounds):
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            with redis(None, arguments.keys) as server:
                plain.append(load(server, arguments.seconds, arguments.keys))
                forks.append(fork_ms(server.port))
            with redis(arguments.options, arguments.keys) as server:
                traced.append(load(server, arguments.seconds, arguments.keys))
            snapshots = json.loads(printed(asked("summary trace --json")))["snapshots"]
            pauses += [snapshot["pause_ns"] / 1e6 for snapshot in snapshots if snapshot["name"] != "exit"]
        print(f"untraced {plain[-1]}\nrecorded {traced[-1]}", flush=True)
    if not pauses:
        raise SystemExit("no snapshot was taken under the load")

    speeds = [statistics.median(run.requests_a_second for run in runs) for runs in (plain, traced)]
    slowest = [statistics.median(run.slowest_ms for run in runs) for runs in (plain, traced)]
    fork = statistics.median(forks)
    print(f"Requests a second: {speeds[0]:,.0f} untraced, {speeds[1]:,.0f} recorded: {speeds[1] / speeds[0]:.1%}")
    print(f"The recorder: {statistics.median(run.recorder_share for run in traced):.1%} of a processor")
    print(f"Slowest request: {slowest[0]:.1f} ms untraced, {slowest[1]:.1f} ms recorded: "
          f"{(slowest[1] - slowest[0]) / fork:+.1f} forks of {fork:.1f} ms")
    print(f"Longest pause of {len(pauses)} snapshots: {max(pauses):.1f} ms", flush=True)

    # Those options take ten minutes to reach their first fold. These leave room for about six snapshots.
    folding = f"--sample 512KiB --snapshot 1s --keep {max(30 * arguments.keys, 1_000_000)}"
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch), redis(folding, arguments.keys) as server:
        folded = load(server, min(arguments.seconds, 30), arguments.keys)
    if folded.folds == 0:
        raise SystemExit("the trace was not folded under the load")
    print(f"Slowest request during {folded.folds} folds, with a snapshot each second: {folded.slowest_ms:.1f} ms: "
          f"{(folded.slowest_ms - slowest[0]) / fork:+.1f} forks")


if __name__ == "__main__":
    main()
