"""The 32-bit xxHash."""

import struct

PRIME1, PRIME2, PRIME3, PRIME4, PRIME5 = 2654435761, 2246822519, 3266489917, 668265263, 374761393
MASK = 0xFFFF_FFFF


def rotate(x, n):
    x &= MASK
    return (x << n | x >> (32 - n)) & MASK


def xxh32(data, seed=0):
    stripes_end = len(data) - len(data) % 16
    words_end = len(data) - len(data) % 4

    state = seed + PRIME5
    if stripes_end:
        lanes = [seed + PRIME1 + PRIME2, seed + PRIME2, seed, seed - PRIME1]
        for stripe in struct.iter_unpack("<4I", data[:stripes_end]):
            lanes = [rotate(lane + word * PRIME2, 13) * PRIME1 for lane, word in zip(lanes, stripe)]
        state = sum(map(rotate, lanes, (1, 7, 12, 18)))
    state += len(data)

    for (word,) in struct.iter_unpack("<I", data[stripes_end:words_end]):
        state = rotate(state + word * PRIME3, 17) * PRIME4
    for byte in data[words_end:]:
        state = rotate(state + byte * PRIME5, 11) * PRIME1

    state &= MASK
    state = (state ^ state >> 15) * PRIME2 & MASK
    state = (state ^ state >> 13) * PRIME3 & MASK
    return state ^ state >> 16
