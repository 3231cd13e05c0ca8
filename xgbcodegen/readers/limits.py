"""Limits far above real use, so that a damaged file cannot take all the time or memory."""

from xgbcodegen.errors import ModelError

FILE_BYTES = 1 << 32
FEATURES = 1 << 21
OUTPUTS = 100_000
LEAF_VALUES = 1 << 29
NESTING = 32
PICKLE_STEPS = 1_000_000
UNPACKED_BYTES = 1 << 27  # any compressed file may unpack to this much,
UNPACKED_RATIO = 100  # and a large one to this many times its size


def check(count: int, limit: int, what: str) -> int:
    if count > limit:
        raise ModelError(f"the model has {count:,} {what}, beyond the limit of {limit:,}")
    return count
