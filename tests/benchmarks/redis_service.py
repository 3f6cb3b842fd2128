#!/usr/bin/env python3
"""What a production recording costs Redis under redis-benchmark on loopback: throughput, and the slowest request."""

import argparse
import contextlib
import csv
import json
import re
import shlex
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass

from measuring import asked, printed, recorded


@dataclass
class Load:
    requests_a_second: float
    slowest_ms: float


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextlib.contextmanager
def redis(options: str | None, keys: int) -> Iterator[int]:
    """Yield the port of a full server, which is recorded unless `options` is None."""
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
            yield port
        finally:
            server.terminate()


def load(port: int, seconds: float, keys: int) -> Load:
    requests, spent, slowest = 0, 0.0, 0.0
    while spent < seconds:
        batch = 200_000
        for row in csv.DictReader(printed(f"redis-benchmark -p {port} -n {batch} -r {keys} -d 100 -t set,get --csv")
                                  .splitlines()):
            requests += batch
            spent += batch / float(row["rps"])
            slowest = max(slowest, float(row["max_latency_ms"]))
    return Load(requests / spent, slowest)


def fork_ms(port: int) -> float:
    """As Redis times its own fork; the median of three."""
    times = []
    for _ in range(3):
        printed(f"redis-cli -p {port} bgsave")
        while "rdb_bgsave_in_progress:1" in (info := printed(f"redis-cli -p {port} info")):
            time.sleep(0.05)
        times += [int(found) / 1e3 for found in re.findall(r"latest_fork_usec:(\d+)", info)]
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--options", default="--sample 512KiB --snapshot 1m --keep 100MB", help="of record")
    parser.add_argument("--seconds", type=float, default=70, help="of load in each run; more than the interval")
    parser.add_argument("--rounds", type=int, default=3, help="in each, one untraced run and one recorded")
    parser.add_argument("--keys", type=int, default=1_000_000)
    arguments = parser.parse_args()

    plain, traced, forks, pauses = [], [], [], []
    for _ in range(arguments.rounds):
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            with redis(None, arguments.keys) as port:
                plain.append(load(port, arguments.seconds, arguments.keys))
                forks.append(fork_ms(port))
            with redis(arguments.options, arguments.keys) as port:
                traced.append(load(port, arguments.seconds, arguments.keys))
            snapshots = json.loads(printed(asked("summary trace --json")))["snapshots"]
            pauses += [snapshot["pause_ns"] / 1e6 for snapshot in snapshots if snapshot["name"] != "exit"]
        print(f"untraced {plain[-1]}, recorded {traced[-1]}, fork {forks[-1]} ms", flush=True)
    if not pauses:
        raise SystemExit("no snapshot was taken under the load")

    speeds = [statistics.median(run.requests_a_second for run in runs) for runs in (plain, traced)]
    slowest = [statistics.median(run.slowest_ms for run in runs) for runs in (plain, traced)]
    fork = statistics.median(forks)
    print(f"Requests a second: {speeds[0]:,.0f} untraced, {speeds[1]:,.0f} recorded: {speeds[1] / speeds[0]:.1%}")
    print(f"Slowest request: {slowest[0]:.1f} ms untraced, {slowest[1]:.1f} ms recorded: "
          f"{(slowest[1] - slowest[0]) / fork:+.1f} forks of {fork:.1f} ms")
    print(f"Longest pause of {len(pauses)} snapshots: {max(pauses):.1f} ms")


if __name__ == "__main__":
    main()
