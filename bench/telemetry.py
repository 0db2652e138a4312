"""Other people's monitoring data, which this repository does not hold."""

import sys
from pathlib import Path
from typing import NamedTuple, Optional

import numpy as np

import recorded


class Quote(NamedTuple):
    """A data set's raw size, and the smallest that a codec without an HDF5 filter made of it."""

    raw_bytes: int
    peer: str
    peer_bytes: int


QUOTES = {
    "nab_aws": Quote(1_083_840, "Pcodec", 87_590),
    "ipmi": Quote(871_680, "OpenZL", 7_631),
    "cisco_net": Quote(1_156_032, "Pcodec", 59_609),
    "lustre_df": Quote(1_356_600, "xz", 163_612),
    "icse_smi": Quote(980_456, "Pcodec", 169_643),
}


def data_sets(public: Optional[Path]) -> dict[str, list[np.ndarray]]:
    """Each set's tables. Unless all sets are there, this says so and returns none."""
    paths = {name: Path(public or "DIR", "telemetry", f"{name}.h5") for name in QUOTES}
    missing = [path for path in paths.values() if not (public and path.is_file())]
    if missing:
        cause = f"there is no {missing[0]}" if public else "it needs --public DIR"
        print(f"bench/run: skipping the telemetry: {cause}", file=sys.stderr)
        return {}
    return {name: recorded.tables([path]) for name, path in paths.items()}
