"""Random labels, parts and lists of strings."""

from .sequences import write_tree

PREFIX = "00001"


def in_order_of_appearance(names):
    numbers = {}
    return [numbers.setdefault(name, len(numbers)) for name in names]


def random_labels(dice, n):
    g, disorder = dice.within(1, n), dice.choice([0, 0.1, 1])
    names = [dice.randrange(g) if dice.chance(disorder) else i % g for i in range(n)]
    return in_order_of_appearance(names)


def random_owners(dice, g):
    count = dice.within(1, min(g, 256 if dice.chance(0.1) else 4))
    owners = [*range(count), *dice.choices(range(count), k=g - count)]
    dice.shuffle(owners)
    return owners


def write_members(dice, members, labels, differences):
    """Takes the differences of each series by itself, and deals them out by age."""
    series = {label: [] for label in labels}
    for label, member in zip(labels, members):
        series[label].append(member)
    for v in series.values():
        for k in range(differences):
            v[k + 1 :] = [later - x for x, later in zip(v[k:], v[k + 1 :])]
    by_age, left = [[] for _ in range(differences + 1)], {}
    for label in labels:
        age, member = next(left.setdefault(label, enumerate(series[label])))
        by_age[min(age, differences)].append(member)
    return "".join(write_tree(dice, [sequence]) for sequence in by_age)


def write_strings(dice, m, size):
    if dice.chance(0.4):
        head, count = "1", m * size
    else:
        lengths = [dice.within(0, size) for _ in range(m)]
        head, count = "0" + write_tree(dice, [lengths]), sum(lengths)
    pieces = [min(65536, count - start) for start in range(0, count, 65536)]
    return head + "".join(write_tree(dice, [dice.values(piece)]) for piece in pieces)
