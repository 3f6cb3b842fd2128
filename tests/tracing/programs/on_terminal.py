"""Runs a program under the given launcher on a terminal of its own, types a line and Ctrl-C, and prints the screen."""

import contextlib
import os
import pty
import sys

PROGRAM = """
import signal, time
heard = []
signal.signal(signal.SIGINT, lambda *_: heard.append(1))
line = input()
print("listening")
while not heard:
    time.sleep(0.01)
time.sleep(0.2)
print(f"read {line}, {len(heard)} interrupts")
"""

child, terminal = pty.fork()
if child == 0:
    os.execvp(sys.argv[1], [*sys.argv[1:], sys.executable, "-c", PROGRAM])
os.write(terminal, b"hello\n")
screen = b""
while b"listening" not in screen:
    screen += os.read(terminal, 4096)
os.write(terminal, b"\x03")
with contextlib.suppress(OSError):
    while text := os.read(terminal, 4096):
        screen += text
os.waitpid(child, 0)
sys.stdout.buffer.write(screen)
