"""Prints the peak memory of a site of 50 reports, beside that of a site of 5. Needs Linux.

python benchmarks/site_memory.py
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

TARGET = 1.4


def run(*arguments: object) -> tuple[float, float]:
    """The command's peak memory in MB, and its CPU seconds."""
    command = [sys.executable, "-m", "icereport", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed.")
    return usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In a process of its own, since a child's peak starts from its parent's size.
        run("demo", "-o", folder / "demo.json")
        versions = [folder / f"{number}.json" for number in range(50)]
        for version in versions:
            version.hardlink_to(folder / "demo.json")
        peaks = []
        for count in (5, 50):
            peak, seconds = run("site", *versions[:count], "-o", folder / f"site-{count}")
            peaks.append(peak)
            print(f"{count} versions of the demo's report: {peak:.0f} MB, {seconds:.1f} CPU s")
    print(f"Ratio {peaks[1] / peaks[0]:.2f}; the target is at most {TARGET}.")


if __name__ == "__main__":
    main()
