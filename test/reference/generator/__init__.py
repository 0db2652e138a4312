"""Random valid chunks, made from docs/formats/chunks.md, that go where no encoder would."""

from .mutation import mutate
from .tables import random_chunk

__all__ = ["mutate", "random_chunk"]
