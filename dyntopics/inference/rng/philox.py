"""Counter-based random numbers (Philox4x32-10) for the sampler, with keys split at trace time.

Splitting a `jax.random` key compiles to several kernels, and the dozens of splits in a sweep would
take half of its compilation time. Here a split changes only the Philox key, a compile-time
constant. The seed, loop index and array position form the Philox counter.
"""

import hashlib
import math
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, PRNGKeyArray, UInt32

MULTIPLIERS = (np.uint32(0xD2511F53), np.uint32(0xCD9E8D57))
KEY_INCREMENTS = (0x9E3779B9, 0xBB67AE85)
NUM_ROUNDS = 10
INDEX_MULTIPLIER, SHARD_MULTIPLIER = np.uint32(0x01000193), np.uint32(0x9E3779B9)


def apply_philox(key: tuple[Any, Any], counter: tuple[Array, ...]) -> tuple[Array, ...]:
    """Apply the Philox4x32-10 block function (Salmon, Moraes, Dror and Shaw) to `counter`."""
    a, b, c, d = counter
    for round_index in range(NUM_ROUNDS):
        left_key, right_key = (
            jnp.uint32(key_word) + np.uint32(round_index * increment % 2**32)
            for key_word, increment in zip(key, KEY_INCREMENTS, strict=True)
        )
        a, b, c, d = (
            jax.lax.mulhi(MULTIPLIERS[1], c) ^ b ^ left_key,
            MULTIPLIERS[1] * c,
            jax.lax.mulhi(MULTIPLIERS[0], a) ^ d ^ right_key,
            MULTIPLIERS[0] * a,
        )
    return a, b, c, d


# Under `jit`, the rounds are traced once for each shape instead of once for each call.
@partial(jax.jit, static_argnames="shape")
def _generate_uniforms(
    key: tuple[Any, Any], seed: Array, index: Array, shape: tuple[int, ...]
) -> tuple[Array, ...]:
    position = jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape)
    counter = jnp.broadcast_arrays(position, index, seed[0], seed[1])
    return tuple(
        ((bits >> 9).astype(jnp.int32).astype(float) + 0.5) * 2.0**-23
        for bits in apply_philox(key, tuple(counter))
    )


class RandomStream(eqx.Module):
    """Used like a PRNG key: draw from it once, or derive streams with `split` or `fold_in`."""

    seed: UInt32[Array, " 2"]
    index: UInt32[Array, ""]
    path: tuple[int | str, ...] = eqx.field(static=True, default=())

    @classmethod
    def from_key(cls, key: PRNGKeyArray, label: str = "", shard: ArrayLike = 0) -> "RandomStream":
        """Return a stream from `key` that is independent for each `label` and each `shard`."""
        seed = (
            jax.random.key_data(key)[-2:] ^ jnp.asarray(shard).astype(jnp.uint32) * SHARD_MULTIPLIER
        )
        return cls(seed, jnp.zeros((), jnp.uint32), (label,))

    def split(self, count: int) -> list["RandomStream"]:
        return [RandomStream(self.seed, self.index, (*self.path, child)) for child in range(count)]

    def fold_in(self, step: ArrayLike) -> "RandomStream":
        """Return the stream for iteration `step` of a loop. `step` may be traced."""
        index = self.index * INDEX_MULTIPLIER + jnp.asarray(step).astype(jnp.uint32)
        return RandomStream(self.seed, index, (*self.path, -1))

    def uniforms(self, shape: tuple[int, ...]) -> tuple[Array, ...]:
        """Return four independent uniform arrays on the open interval (0, 1), from one call."""
        digest = hashlib.blake2s(repr(self.path).encode(), digest_size=8).digest()
        key = tuple(map(np.uint32, divmod(int.from_bytes(digest), 2**32)))
        return _generate_uniforms(key, self.seed, self.index, shape)

    def uniform(self, shape: tuple[int, ...]) -> Array:
        return self.uniforms(shape)[0]
