"""The byte search that reads many bytes at a time."""

import numpy as np

from pollwatch.features.scanning import find_either
from pollwatch.jit import kernel


@kernel()
def search(data, at, stop):
    return find_either(data, at, stop, 1, 255)


def test_a_search_finds_the_first_of_two_bytes_between_any_bounds():
    data = np.zeros(150, np.uint8)
    data[[3, 70]], data[[71, 140]] = 1, 255
    for stop in range(len(data) + 1):
        for at in range(stop + 1):
            wanted = min([stop, *(place for place in (3, 70, 71, 140) if place >= at)])
            assert search(data, at, stop) == wanted
