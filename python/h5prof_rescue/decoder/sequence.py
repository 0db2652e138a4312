"""Sequences and patches."""

from collections import deque

from .bins import read_bins
from .bits import as_signed, unfold, wrap
from .errors import require

NODES = ["CONSTANT", "GOLOMB", "DELTA", "RUNS", "SPARSE", "SPLIT", "BINS", "DICTIONARY", "CLASSES",
         "TAPS", "PHASES", "COPIES"]


def read_sequence(stream, n):
    """A sequence that a column names."""
    return Tree(stream).seq(n)


def read_patches(stream, n):
    """The patches that a column or a zfp array names, as {position: value}."""
    return Tree(stream).patches(n)


def fill_around(patches, others, n):
    others = iter(others)
    return [patches[i] if i in patches else next(others) for i in range(n)]


class Tree:
    """Nodes that count towards the same limits. Each kind has a method of its name."""

    def __init__(self, stream):
        self.stream = stream
        self.nodes = 0
        self.stages = ["patches"]  # Then those of the nodes that are being read, outermost first.

    def seq(self, n):
        self.stream.book(self.stages[-1])
        if n == 0:
            return []
        if n == 1:
            member = wrap(self.stream.signed())
            self.stream.book("single members")
            return [member]

        self.nodes += 1
        require(self.nodes <= 256, "too many nodes")
        require(len(self.stages) <= 10, "nodes too deep")
        kind = self.stream.golomb(1)
        require(kind < len(NODES) and self.stream.allows(kind > 10), "unknown node")
        self.stages.append(f"node {NODES[kind]}")
        members = getattr(self, NODES[kind].lower())(n)
        self.stream.book(self.stages.pop())
        return [wrap(member) for member in members]

    def patches(self, n):
        count = self.stream.number()
        require(count <= n, "too many patches")
        gaps = self.seq(count)
        patches, position = {}, -1
        for gap, value in zip(gaps, self.seq(count)):
            position += 1 + gap
            require(position < n, "patch past the end")
            patches[position] = value
        return patches

    def constant(self, n):
        return [self.stream.signed()] * n

    def golomb(self, n):
        base = self.stream.signed()
        two_sided = self.stream.bits(1)
        k = self.stream.number()
        require(k <= 63, "golomb parameter too large")
        codes = [self.stream.golomb(k) for _ in range(n)]
        return [base + (unfold(u) if two_sided else u) for u in codes]

    def delta(self, n):
        lag = self.stream.number() + 1
        require(lag < n, "delta lag too large")
        v = self.seq(lag)
        for difference in self.seq(n - lag):
            v.append(v[-lag] + difference)
        return v

    def runs(self, n):
        count = self.stream.number()
        require(count < n, "too many runs")
        repeats = self.seq(count)
        x = self.seq(count + 1)
        require(sum(repeats) + count < n, "runs leave no place")
        v = [member for member, r in zip(x, repeats) for _ in range(r + 1)]
        return v + [x[count]] * (n - len(v))

    def sparse(self, n):
        common = self.stream.signed()
        return fill_around(self.patches(n), [common] * n, n)

    def split(self, n):
        m = self.stream.number()
        quotients = self.seq(n)
        return [q * m + r for q, r in zip(quotients, self.seq(n))]

    def bins(self, n):
        self.stream.book(self.stages[-1])
        return read_bins(self.stream, n)

    def dictionary(self, n):
        m = self.stream.number()
        require(m <= n, "dictionary too large")
        entries = self.seq(m)
        indices = self.seq(n)
        require(max(indices) <= m, "dictionary index too large")
        others = iter(self.seq(indices.count(0)))
        return [entries[x - 1] if x else next(others) for x in indices]

    def classes(self, n):
        count = self.stream.number()
        require(count <= 15, "too many classes")
        thresholds = [self.stream.signed() for _ in range(count)]
        classes, rest = [], n
        for _ in range(count):
            m = self.stream.number()
            require(m <= rest, "class sizes too large")
            classes.append(deque(self.seq(m)))
            rest -= m
        classes.append(deque(self.seq(rest)))

        v, previous = [], 0
        for _ in range(n):
            unused = classes[sum(threshold <= previous for threshold in thresholds)]
            require(unused, "class runs out")
            v.append(unused.popleft())
            previous = as_signed(v[-1])
        return v

    def taps(self, n):
        count = self.stream.number()
        require(count <= 8, "too many taps")
        centre = self.stream.signed()
        reach = self.stream.number()
        require(reach <= 62, "taps reach too large")
        weights = [unfold(self.stream.golomb(4)) for _ in range(count)]

        v, history = [], deque([0] * count, maxlen=count)  # The latest comes first.
        for r in self.seq(n):
            total = as_signed(32 + sum(w * h for w, h in zip(weights, history)))
            v.append(r + centre + (total >> 6))
            history.appendleft(max(-2**reach, min(as_signed(v[-1] - centre), 2**reach)))
        return v

    def phases(self, n):
        m = self.stream.number()
        require(m <= n, "phase too long")
        return self.seq(m) + self.seq(n - m)

    def copies(self, n):
        count = self.stream.number()
        require(count <= n // 2, "too many copies")
        gaps, lengths, distances = self.seq(count), self.seq(count), self.seq(count)
        copied = sum(lengths) + 2 * count
        require(sum(gaps) + copied <= n, "copy past the end")
        literals, v = deque(self.seq(n - copied)), []
        for gap, length, distance in zip(gaps, lengths, distances):
            v += [literals.popleft() for _ in range(gap)]
            require(distance < len(v), "copy from before the start")
            for _ in range(length + 2):
                v.append(v[-1 - distance])
        return v + list(literals)
