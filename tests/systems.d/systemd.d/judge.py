"""Checks what the scenarios left. usage: judge.py RESULTS [SCENARIO...]"""

import json
import subprocess
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

HEAPSCOPE = Path(__file__).resolve().parents[3] / "build/bin/heapscope"
Json = dict[str, Any]


class Scenario:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        lines = (folder / "facts").read_text().splitlines()
        self.facts = {key: value.strip() for key, _, value in (line.partition("=") for line in lines)}

    def has(self, **expected: str) -> None:
        for key, value in expected.items():
            assert self.facts[key] == value, f"{key} is {self.facts[key]}: {self.facts.get(key + '_says', '')}"

    def succeeded(self, *steps: str) -> None:
        self.has(**dict.fromkeys(steps, "0"))

    def refused(self, step: str, remedy: str) -> None:
        self.has(**{step: "2"})
        assert remedy in self.facts[step + "_says"], self.facts[step + "_says"]

    def summaries(self, pattern: str = "*") -> list[Json]:
        """In the order of their pids."""
        traces = sorted(self.folder.glob(pattern + ".heapscope"), key=lambda path: (len(path.name), path.name))
        return [json.loads(subprocess.check_output([HEAPSCOPE, "summary", trace, "--json"])) for trace in traces]

    def summary(self, pattern: str = "*") -> Json:
        [only] = self.summaries(pattern)
        return only


def is_whole(summary: Json, *snapshots: str) -> None:
    assert summary["complete"], summary["incomplete_reason"]
    assert summary["judged_at_end"] and not summary["memory_kill"], summary["not_seen"]
    assert tuple(snapshot["name"] for snapshot in summary["snapshots"]) == snapshots, summary["not_seen"]


def shows_kill(summary: Json, guess: bool | None, root: str = "cache") -> None:
    kill = summary["memory_kill"]
    assert kill and "tree" in kill, (kill, summary["processes"])
    assert guess is None or kill["guess"] == guess
    assert kill["guess"] or summary["complete"] or guess is None
    assert kill["tree"][0]["retained_bytes"] > kill["limit_bytes"] / 4, kill
    assert root in kill["tree"][0].get("root", ""), kill["tree"][0]


def redis(scenario: Scenario) -> None:
    scenario.succeeded("start", "snapshot", "restart", "stop")
    scenario.has(main="redis-server", keys_says="2000", stop_result="success")
    first, second = scenario.summaries()
    is_whole(first, "filled", "exit")
    is_whole(second, "exit")
    assert first["peak_bytes"] > 2000 * 500


def redis_without_ptrace(scenario: Scenario) -> None:
    scenario.refused("snapshot", "SystemCallFilter=@debug")
    scenario.has(start="0", stop_result="success")
    is_whole(scenario.summary(), "exit")


def redis_killed(scenario: Scenario) -> None:
    scenario.has(result="oom-kill")
    shows_kill(scenario.summary(), guess=False, root="")


def redis_folded(scenario: Scenario) -> None:
    scenario.has(start="0", stop_result="success")
    summary = scenario.summary()
    is_whole(summary, "exit")
    assert summary["events_from_ns"] > 0


def redis_behind_record(scenario: Scenario) -> None:
    scenario.has(start="0", snapshot="0", stop_result="success")
    is_whole(scenario.summary(), "filled", "exit")


def seen_from_outside(scenario: Scenario) -> None:
    scenario.succeeded("inspect", "attach")
    is_whole(scenario.summary("inspected"), "inspect")
    is_whole(scenario.summary("attached"), "detach")


def redis_from_outside(scenario: Scenario) -> None:
    seen_from_outside(scenario)
    scenario.has(keys_says="2000", stop_result="success")


def private_from_outside(scenario: Scenario) -> None:
    seen_from_outside(scenario)
    scenario.has(stop_result="success")


def nginx(scenario: Scenario) -> None:
    scenario.succeeded("start", "reload", "restart", "stop")
    scenario.has(main="nginx", page_says="HTTP/1.1 200 OK", page_again_says="HTTP/1.1 200 OK", stop_result="success")
    summaries = scenario.summaries()
    assert all(summary["complete"] and summary["judged_at_end"] for summary in summaries)
    # The parent of the daemon, the master, and two workers for each start or reload.
    assert [len(summary["processes"]) for summary in summaries if len(summary["processes"]) > 1] == [6, 4]


def dynamic_user(scenario: Scenario) -> None:
    scenario.has(start="0", snapshot="0", stop_result="success")
    is_whole(scenario.summary(), "filled", "exit")


def killed(scenario: Scenario, guess: bool = False) -> None:
    scenario.has(result="oom-kill")
    summary = scenario.summary()
    shows_kill(summary, guess)
    assert summary["memory_kill"]["alive"][0]["function"] == "remember"


def killed_with_group(scenario: Scenario) -> None:
    killed(scenario, guess=True)


def killed_after_spike(scenario: Scenario) -> None:
    killed(scenario)
    assert "no snapshot of process" in json.dumps(scenario.summary())


def killed_while_inspected(scenario: Scenario) -> None:
    scenario.has(inspect="0", result="oom-kill")
    shows_kill(scenario.summary(), guess=False)


def under_yama(scenario: Scenario, scope: int) -> None:
    remedy = f"kernel.yama.ptrace_scope is {scope}"
    for way in ("recorded", "preloaded"):
        if scope == 1:
            scenario.succeeded(way)
            is_whole(scenario.summary(way), "filled", "exit")
        else:
            scenario.refused(way, remedy)
            is_whole(scenario.summary(way), "exit")
    scenario.refused("user_inspect", remedy)
    scenario.refused("user_attach", remedy)
    seen_from_outside(scenario)
    scenario.succeeded("status")


def container_stopped(scenario: Scenario) -> None:
    scenario.succeeded("status")
    is_whole(scenario.summary(), "exit")


def container_killed(scenario: Scenario, guess: bool | None) -> None:
    scenario.has(status="137")
    shows_kill(scenario.summary(), guess)


def sidecar(scenario: Scenario) -> None:
    scenario.succeeded("inspect", "status")
    is_whole(scenario.summary(), "90%")
    assert "cache" in scenario.facts["inspect_says"]


PLAIN_CHECKS: list[Callable[[Scenario], None]] = [
    redis, redis_without_ptrace, redis_killed, redis_folded, redis_behind_record, redis_from_outside, nginx,
    dynamic_user, private_from_outside, killed, killed_with_group, killed_after_spike, killed_while_inspected,
    sidecar]
CHECKS: dict[str, Callable[[Scenario], None]] = {
    **{check.__name__: check for check in PLAIN_CHECKS},
    "yama_1": lambda scenario: under_yama(scenario, 1),
    "yama_2": lambda scenario: under_yama(scenario, 2),
    "entry_point_stopped": container_stopped,
    "preloaded_stopped": container_stopped,
    "entry_point_killed": lambda scenario: container_killed(scenario, guess=False),
    # The end of pid 1 kills the recorder, which may or may not have seen why.
    "preloaded_killed": lambda scenario: container_killed(scenario, guess=None),
}


def main() -> int:
    results, names = Path(sys.argv[1]), sys.argv[2:] or list(CHECKS)
    failures = 0
    for name in names:
        try:
            scenario = Scenario(results / name)
            assert "gave_up" not in scenario.facts, scenario.facts["gave_up"]
            CHECKS[name](scenario)
            print(f"ok      {name}")
        except (AssertionError, KeyError, OSError, ValueError, subprocess.CalledProcessError):
            failures += 1
            print(f"FAILED  {name}; see {results / name}\n{traceback.format_exc(limit=-2)}")
    print(f"systemd: {len(names) - failures} passed, {failures} failed")
    return int(failures != 0)


if __name__ == "__main__":
    sys.exit(main())
