"""Runs the programs of programs.txt untraced and traced, and requires the same status and output, and a whole trace."""

import argparse
import concurrent.futures
import contextlib
import json
import os
import pathlib
import re
import shutil
import signal
import subprocess
import sys
import tempfile

LONGEST_SECONDS = 240
WITHOUT_NETWORK = ["unshare", "--map-root-user", "--net"]
INPUTS = {
    "words": "pear 3\napple 1\nfig 2\napple 1\n",
    "data.json": '{"b": [1, 2, 3], "a": "x"}\n',
    "page.html": "<html><body><script>document.write(6 * 7)</script></body></html>\n",
    "graph.dot": "digraph { a -> b -> c; a -> c }\n",
    "hello.c": 'int puts(const char*);\nint main(void) { return puts("hello") < 0; }\n',
    "hello.cpp": '#include <cstdio>\n#include <new>\nint main() { delete new int; std::puts("hello"); }\n',
    "hello.rs": 'fn main() { println!("hello"); }\n',
    "hello.swift": 'print("hello")\n',
    "Hello.java": 'class Hello { public static void main(String[] a) { System.out.println("hello"); } }\n',
    "Makefile": "all: a b\na b:\n\t@touch $@\n",
    "build.ninja": "rule touch\n  command = touch $out\nbuild a: touch\n",
}


def read_jobs():
    """Gives (mark, program, shell line) for each."""
    for line in (pathlib.Path(__file__).parent / "programs.txt").read_text().splitlines():
        if line.strip() and not line.startswith("#"):
            mark, text = (line[0], line[2:]) if line[0] in "*?" else ("", line)
            if text.startswith("--"):
                option, *programs = text.split()
                yield from ((mark, program, f"{program} {option}") for program in programs)
            else:
                program, command = text.split(": ", 1)
                yield mark, program, command


def run(folder, prefix, command):
    """Runs a shell line in a fresh folder, which is also its home. Gives its status and both its outputs."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, text in INPUTS.items():
        (folder / name).write_text(text)
    environment = {
        "PATH": os.environ["PATH"] + ":/usr/sbin:/sbin",
        "HOME": str(folder),
        "TMPDIR": str(folder),
        "LANG": "C.UTF-8",
        "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", os.path.expanduser("~/.rustup")),
    }
    with subprocess.Popen([*WITHOUT_NETWORK, *prefix, "sh", "-c", command], cwd=folder, env=environment,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          start_new_session=True) as process:
        try:
            output, error = process.communicate(timeout=LONGEST_SECONDS)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    return process.returncode, output, re.sub(rb"heapscope: .*\n", b"", error)


def complaint_about(heapscope, command):
    with tempfile.TemporaryDirectory(prefix="heapscope-sweep-") as scratch:
        folder, trace = pathlib.Path(scratch, "home"), pathlib.Path(scratch, "trace")
        try:
            untraced = run(folder, [], command)
            traced = run(folder, [heapscope, "record", "--wait", "-o", trace, "--"], command)
        except subprocess.TimeoutExpired as timeout:
            return "it hangs " + ("traced" if heapscope in timeout.cmd else "untraced")
        if untraced[0] != 0:
            return f"it fails untraced, with {untraced[0]}: {untraced[2][-300:]!r}"
        for what, ours, theirs in zip(("status", "output", "error output"), traced, untraced):
            if ours != theirs:
                return f"its {what} is {str(ours)[-300:]}, and untraced {str(theirs)[-300:]}"
        summary = subprocess.run([heapscope, "summary", trace, "--json"], capture_output=True, text=True)
        if summary.returncode != 0:
            return summary.stderr.strip()
        answer = json.loads(summary.stdout)
        for process in answer["processes"]:
            if process["untraced_reason"]:
                print(f"  {process['program']} ran untraced: {process['untraced_reason']}")
        return answer["incomplete_reason"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only the programs marked with *")
    parser.add_argument("heapscope", type=os.path.abspath)
    parser.add_argument("programs", nargs="*", help="only these")
    options = parser.parse_args()
    jobs = []
    for mark, program, command in read_jobs():
        if (options.quick and mark != "*") or (options.programs and program not in options.programs):
            continue
        if mark == "?" and not shutil.which(program) and os.environ.get("CI") != "true":
            print(f"{program}: left out, as it is not installed")
        else:
            jobs.append((program, command))

    failures = 0
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        complaints = pool.map(lambda job: complaint_about(options.heapscope, job[1]), jobs)
        for (program, _), complaint in zip(jobs, complaints):
            print(f"{program}: {complaint or 'same'}", flush=True)
            failures += bool(complaint)
    print(f"{len({program for program, _ in jobs})} programs, {failures} failures")
    return 1 if failures or not jobs else 0


if __name__ == "__main__":
    sys.exit(main())
