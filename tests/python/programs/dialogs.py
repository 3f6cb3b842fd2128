"""Leaks four objects through each way in which `widgets` holds one, unless it is told "fixed"."""
import sys

import widgets


class Dialog:
    def __init__(self, leaks):
        self.myself = self
        self.ok = widgets.Button()
        self.ok.on_click = self.close if leaks else print

    def close(self):
        pass


class Window:
    def __init__(self, leaks):
        self.menu = widgets.Menu()
        self.menu.window = self
        self.menu.add(self if leaks else [])


class Watcher:
    def __init__(self, leaks):
        self.menu = widgets.Menu()
        self.menu.watch(self if leaks else [])


for kind in [Dialog, Window, Watcher] * 4:
    kind(sys.argv[1] != 'fixed')
