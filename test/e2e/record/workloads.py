"""Programs whose true use of memory and CPU time is known. Run one as `workloads.py NAME`."""

import mmap
import os
import sys
import time

MIB = 1 << 20


def hold(megabytes: int) -> bytes:
    return b"x" * (megabytes * MIB)


def spike() -> None:
    """100 MiB, and 1,300 for a moment."""
    base = hold(100)
    time.sleep(1.2)
    hold(1200)
    time.sleep(1.2)
    del base


def fork_all(count: int, work) -> None:  # noqa: ANN001
    for _ in range(count):
        if os.fork() == 0:
            work()
            os._exit(0)
    for _ in range(count):
        os.wait()


def forked() -> None:
    """Eight workers that share 600 MiB."""
    shared = hold(600)
    fork_all(8, lambda: time.sleep(3))
    del shared


def rewritten() -> None:
    """Two workers that inherit 200 MiB, and each write to all of it."""
    data = bytearray(200 * MIB)
    data[::4096] = b"x" * (len(data) // 4096)

    def work() -> None:
        time.sleep(0.5)
        data[::4096] = b"y" * (len(data) // 4096)
        time.sleep(3)

    fork_all(2, work)


def segment() -> None:
    """Four workers that each touch the same 300 MiB of shared memory."""
    data = mmap.mmap(-1, 300 * MIB)

    def work() -> None:
        data[::4096] = b"y" * (len(data) // 4096)
        time.sleep(3)

    fork_all(4, work)


def three() -> None:
    """Three processes of 200 MiB, together for a while."""

    def work() -> None:
        own = hold(200)
        time.sleep(3)
        del own

    fork_all(3, work)


def reader() -> None:
    """20 MiB, which reads a large file, and then maps it."""
    own = hold(20)
    with open(sys.argv[2], "rb") as file:
        while file.read(1 << 16):
            pass
        mapped = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        mapped[::4096]
        time.sleep(1.5)
    del own


def mapper() -> None:
    """Two workers that each read a mapped file again and again."""
    pipes = os.pipe(), os.pipe()
    is_child = os.fork() == 0
    with open(sys.argv[2 + is_child], "rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    for _ in range(15):
        mapped[::4096]
        os.write(pipes[is_child][1], b".")  # They keep in step.
        os.read(pipes[not is_child][0], 1)
        time.sleep(0.3)
    if not is_child:
        os.wait()


def burn() -> None:
    """So many seconds of CPU time."""
    while time.process_time() < float(sys.argv[2]):
        sum(range(10000))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
