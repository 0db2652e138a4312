"""Small changes to a chunk that its checksum does not give away."""

from .codes import bits, to_bytes, with_checksum
from .dice import Dice


def mutate(chunk, seed):
    dice = Dice(seed)
    stream = bits(int.from_bytes(chunk[1:-4], "little"), 8 * (len(chunk) - 5))
    for _ in range(dice.choice([1, 1, 1, 2, 3])):
        # Parameters are densest at the start.
        at = dice.randrange(min(len(stream), dice.choice([200, 1000, len(stream), len(stream)])))
        noise = bits(dice.getrandbits(8), 8)[:dice.randint(1, 8)]
        flipped = "10"[int(stream[at])]
        new, replaced = dice.choice([(flipped, 1), (flipped, 1), (flipped, 1), (noise, len(noise)),
                                     (noise, 0), (flipped, dice.randint(2, 9))])
        stream = stream[:at] + new + stream[at + replaced:]
    return with_checksum(chunk[:1] + to_bytes(stream))
