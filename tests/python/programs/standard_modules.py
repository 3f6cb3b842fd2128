"""Imports each of the standard library's native modules, and ends by sys.exit or with a thread still running."""
import _thread
import contextlib
import importlib
import pathlib
import sys
import time
import warnings

warnings.simplefilter('ignore')
files = [file for folder in sys.path if folder.endswith('lib-dynload') for file in pathlib.Path(folder).iterdir()]
for name in sorted([file.name.split('.')[0] for file in files] + list(sys.builtin_module_names)):
    if 'test' not in name and not name.startswith('xx'):
        with contextlib.suppress(ImportError):
            importlib.import_module(name)


def keep_rows(started):
    rows = [[number] for number in range(300)]
    started.release()
    time.sleep(len(rows))


if sys.argv[1] == 'exit':
    sys.exit()
lock = _thread.allocate_lock()
lock.acquire()
_thread.start_new_thread(keep_rows, (lock,))
lock.acquire()
