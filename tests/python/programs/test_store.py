"""Tests that lose blocks, for unittest and for pytest."""

import ctypes
import os
import threading
import unittest
from unittest import mock

lose = ctypes.CDLL(os.environ["LOSING_LIBRARY"]).lose


class Saving:
    def test_saves(self):
        if self.loses:
            lose()


class DiskTest(Saving, unittest.TestCase):
    loses = True


class MemoryTest(Saving, unittest.TestCase):
    loses = False

    @mock.patch.dict(os.environ, clear=True)
    def test_on_a_thread(self):
        thread = threading.Thread(target=lambda: [lose(), lose()])
        thread.start()
        thread.join()
