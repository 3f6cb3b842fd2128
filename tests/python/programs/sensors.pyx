# cython: language_level=3
cimport cython


@cython.no_gc
cdef class Sensor:
    cdef object listener

    def listen(self, listener):
        self.listener = listener
