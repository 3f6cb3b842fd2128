"""Leaks three objects each through Cython, numpy and an extension in C."""
import links
import numpy
import sensors


class Station:
    def __init__(self):
        self.sensor = sensors.Sensor()
        self.sensor.listen(self)


class Grid:
    def __init__(self):
        self.cells = numpy.empty(3, dtype=object)
        self.cells[1] = self


class Relay:
    def __init__(self):
        self.link = links.Hidden()
        self.link.set(self)


for kind in [Station, Grid, Relay] * 3:
    kind()
