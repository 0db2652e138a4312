"""Random numbers that favour the ends of their ranges."""

import math
import random

from h5prof_rescue.decoder.bits import wrap
from h5prof_rescue.decoder.floats import pattern, reorder

FLOATS = [0.0, -0.0, 0.005, 0.015, 0.025, 1.0, -1.5, 5e-324, 1e-310, 1e-45, 3.4028235e38, 1e306,
          1.7e308, math.inf, -math.inf, math.nan, (2**51 - 1) / 100, (2**51 - 1.5) / 100]


class Dice(random.Random):
    version = 1  # The highest whose parts may be drawn.
    needed_version = 1

    def note_version_2(self, is_used=True):
        if is_used:
            self.needed_version = 2

    def chance(self, probability):
        return self.random() < probability

    def within(self, low, high):
        """From `low` to `high`: often one of them, or close to `low`."""
        return self.choice([low, high, self.randint(low, high), self.randint(low, high),
                            self.randint(low, min(low + 3, high))])

    def value(self):
        power = 1 << self.choice([7, 8, 15, 16, 24, 31, 32, 51, 52, 53, 62, 63, 63, 64])
        size = self.choice([self.randrange(4), self.randrange(300), power + self.randint(-2, 2),
                            self.getrandbits(self.randint(1, 64)), self.getrandbits(64)])
        return wrap(size * self.choice([1, -1]))

    def values(self, n):
        """n values in one of several styles, so that every kind of node finds some that suit it."""
        first, few = self.value(), [self.value() for _ in range(self.randint(1, 5))]
        spread = 1 << self.within(0, 63)
        style = self.choice([
            lambda _: self.value(),
            lambda _: self.choice(few),
            lambda _: self.randint(-3, 40),
            lambda _: first + self.randint(-spread, spread),
            lambda _: first if self.chance(0.9) else self.value(),
            lambda _: reorder(pattern(self.choice(FLOATS), 64), 64),
            lambda _: pattern(self.uniform(0, spread), 64),
            lambda last: last + self.randrange(4),
            lambda last: last + few[0],
            lambda last: last if self.chance(0.8) else self.value(),
        ])
        values = [first]
        for _ in range(n):
            values.append(wrap(style(values[-1])))
        return values[1:]
