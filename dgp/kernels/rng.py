"""Random numbers from a one-word state (SplitMix64), which is cheap to pass to a kernel and to save."""

import numpy as np

from dgp.kernels.jit import kernel, step


@step
def word(stream: np.ndarray) -> np.uint64:
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = stream[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@step
def uniform(stream: np.ndarray) -> float:
    """A number in [0, 1)."""
    return np.int64(word(stream) >> np.uint64(11)) * 2.0**-53


@step
def below(stream: np.ndarray, limit: int) -> int:
    """A whole number in [0, limit)."""
    return int(uniform(stream) * limit)


@kernel
def _seed(stream: np.ndarray) -> np.uint64:
    return word(stream)


def generator(stream: np.ndarray) -> np.random.Generator:
    """A numpy generator seeded by the stream's next number."""
    return np.random.default_rng(_seed(stream))


def new_stream(random_state: int | np.random.RandomState | np.random.Generator | None) -> np.ndarray:
    """A stream that starts from a seed, or from a draw of a generator: for None, numpy's global one."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return (random_state or np.random).randint(2**64, size=1, dtype=np.uint64)
    return np.random.default_rng(random_state).integers(2**64, size=1, dtype=np.uint64)
