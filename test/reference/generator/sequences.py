"""Codes given members as a random tree of nodes. Any kind but CONSTANT can hold any members.

A node is a list of its parts: strings of bits, and lists of members for its children.
"""

from h5prof_rescue.decoder.bits import as_signed, wrap
from h5prof_rescue.decoder.sequence import NODES

from .bins import bins
from .codes import bits, fold, golomb, number, signed


def constant(_dice, v):
    return [signed(v[0])]


def golomb_node(dice, v):
    base = dice.choice([min(v), v[0], dice.value()])
    two_sided, k = dice.getrandbits(1), dice.within(0, 63)
    codes = [golomb(fold(x - base) if two_sided else wrap(x - base), k) for x in v]
    return [signed(base), bits(two_sided, 1), number(k), *codes]


def delta(dice, v):
    lag = dice.within(1, len(v) - 1)
    return [number(lag - 1), v[:lag], [later - x for x, later in zip(v, v[lag:])]]


def runs(dice, v):
    needless = dice.choice([0, 0, 0.2, 1])
    starts = [i for i in range(len(v)) if i == 0 or v[i] != v[i - 1] or dice.chance(needless)]
    repeats = [end - start - 1 for start, end in zip(starts, starts[1:])]
    return [number(len(repeats)), repeats, [v[i] for i in starts]]


def patches(positions, values):
    gaps = [position - before - 1 for before, position in zip([-1, *positions], positions)]
    return [number(len(gaps)), gaps, values]


def sparse(dice, v):
    common, needless = dice.choice(v), dice.choice([0, 0, 0.2, 1])
    positions = [i for i, x in enumerate(v) if x != common or dice.chance(needless)]
    return [signed(common), *patches(positions, [v[i] for i in positions])]


def split(dice, v):
    m = dice.value()
    q = [x // m for x in v] if m and dice.chance(0.5) else dice.values(len(v))
    return [number(m), q, [x - quotient * m for x, quotient in zip(v, q)]]


def dictionary(dice, v):
    entries = dice.choices([*v, dice.value()], k=dice.within(0, len(v)))
    index_of = {entry: i + 1 for i, entry in enumerate(entries)}
    needless = dice.choice([0, 0, 0.2, 1])
    indices = [0 if dice.chance(needless) else index_of.get(x, 0) for x in v]
    return [number(len(entries)), entries, indices, [x for x, i in zip(v, indices) if i == 0]]


def classes(dice, v):
    thresholds = [as_signed(dice.choice([dice.choice(v), dice.choice(v) + 1, dice.value()]))
                  for _ in range(dice.within(0, 15))]
    if dice.chance(0.5):
        thresholds.sort()
    members = [[] for _ in range(len(thresholds) + 1)]
    for previous, x in zip(map(as_signed, [0, *v]), v):
        members[sum(threshold <= previous for threshold in thresholds)].append(x)
    sized = [part for child in members[:-1] for part in (number(len(child)), child)]
    return [number(len(thresholds)), *map(signed, thresholds), *sized, members[-1]]


def taps(dice, v):
    centre, reach = dice.choice([v[0], dice.value()]), dice.within(0, 62)
    weights = dice.values(dice.within(0, 8))
    h = [max(-2**reach, min(as_signed(x - centre), 2**reach)) for x in v]
    sums = [32 + sum(w * h[i - 1 - j] for j, w in enumerate(weights[:i])) for i in range(len(v))]
    return [number(len(weights)), signed(centre), number(reach),
            *(golomb(fold(w), 4) for w in weights),
            [x - centre - (as_signed(total) >> 6) for x, total in zip(v, sums)]]


def phases(dice, v):
    m = dice.within(0, len(v))
    return [number(m), v[:m], v[m:]]


def copies(dice, v):
    gaps, lengths, distances, literals = [], [], [], []
    at = end = 0
    while at < len(v):
        starts = [i for i in range(max(at - 40, 0), at) if v[i:i + 2] == v[at:at + 2]]
        if not starts or dice.chance(0.2):
            literals.append(v[at])
            at += 1
            continue
        start, length = dice.choice(starts), 2
        while at + length < len(v) and v[start + length] == v[at + length] and dice.chance(0.95):
            length += 1
        gaps.append(at - end)
        lengths.append(length - 2)
        distances.append(at - start - 1)
        at = end = at + length
    return [number(len(gaps)), gaps, lengths, distances, literals]


WRITERS = {"CONSTANT": constant, "GOLOMB": golomb_node, "DELTA": delta, "RUNS": runs,
           "SPARSE": sparse, "SPLIT": split, "BINS": bins, "DICTIONARY": dictionary,
           "CLASSES": classes, "TAPS": taps, "PHASES": phases, "COPIES": copies}
LEAVES = ["CONSTANT", "GOLOMB", "BINS"]
PARENTS = [name for name in NODES if name not in [*LEAVES, "COPIES"]]


def count_nodes(parts):
    return sum(isinstance(part, list) and len(part) > 1 for part in parts)


def write_tree(dice, parts):
    """The bits of `parts`, whose sequences share the limits on nodes and depth."""
    most_nodes = 256 if dice.chance(0.02) else dice.choice([2, 4, 8, 20])
    branching = 1 if most_nodes == 256 else dice.choice([0.3, 0.7, 1])
    spare = most_nodes - count_nodes(parts)

    def write(part, depth):
        nonlocal spare
        if isinstance(part, str):
            return part
        v = [wrap(x) for x in part]
        if len(v) < 2:
            return "".join(map(signed, v))
        node = None
        if depth < 10 and dice.chance(branching):
            name = dice.choice(PARENTS + ["COPIES"] * (dice.version - 1))
            node = WRITERS[name](dice, v)
        if node is None or count_nodes(node) > spare:
            name = dice.choice(LEAVES if len(set(v)) == 1 else LEAVES[1:])
            node = WRITERS[name](dice, v)
        spare -= count_nodes(node)
        dice.note_version_2(name == "COPIES")
        return golomb(NODES.index(name), 1) + "".join(write(child, depth + 1) for child in node)

    return "".join(write(part, 1) for part in parts)
