"""Ctrl-C in the calls that run on the caller's thread."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import pytest

import stridewise


@contextmanager
def ctrl_c(handler: Callable[..., None], every: float) -> Iterator[None]:
    def press() -> None:
        while not over.wait(every):
            os.kill(os.getpid(), signal.SIGINT)

    over, presser = threading.Event(), threading.Thread(target=press)
    usual = signal.signal(signal.SIGINT, lambda *given: over.is_set() or handler(over, *given))
    presser.start()
    try:
        yield
    finally:
        over.set()
        presser.join()
        signal.signal(signal.SIGINT, usual)


def raising(over: threading.Event, *given: object) -> None:
    over.set()
    raise KeyboardInterrupt


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_it_stops_an_einsum_of_hours(dtype) -> None:
    wide = np.broadcast_to(np.ones(1000, dtype), (10**5, 10**5, 1000))
    with ctrl_c(raising, 0.2), pytest.raises(KeyboardInterrupt):
        stridewise.einsum("ijk,ijl->kl", wide, wide)
    assert stridewise.einsum("ij,kj->", wide[0, :100], wide[0, :100]) == 10**7


def test_a_handler_that_raises_nothing_leaves_the_result_right() -> None:
    square = np.random.default_rng(1).integers(-3, 4, (500, 500), np.int32)
    expected = (square.astype(float) @ square).astype(np.int32)
    with ctrl_c(lambda over, *_: over.set(), 0.02):
        stridewise.einsum("ij,jk", square, square, out=square)
    np.testing.assert_array_equal(square, expected)
