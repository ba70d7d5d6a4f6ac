"""Prints the papers' figures beside ours, and says where the data differ. Needs PICKGLASS_DATA."""

import argparse
import textwrap
from importlib import import_module

from tests.benchmarks.common import data_folder

SUBJECTS = ("cloth", "steel", "wood", "parts")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.papers", description=__doc__)
    parser.add_argument("subjects", nargs="*", metavar="SUBJECT", help=f"some of {', '.join(SUBJECTS)} (default: all)")
    subjects = parser.parse_args().subjects or SUBJECTS
    if unknown := set(subjects) - set(SUBJECTS):
        parser.error(f"there is no subject called {unknown.pop()!r}; choose from {', '.join(SUBJECTS)}")
    data = data_folder()
    print(f"{'method':12}{'measure':72}{'published':20}ours")
    for subject in subjects:
        for row in import_module(f"tests.benchmarks.papers_{subject}").rows(data):
            print(f"{row.method:11} {row.measure:71} {row.published:19} {row.ours}", flush=True)
            if row.data_differ:
                print(textwrap.indent(textwrap.fill(row.data_differ, 104), " " * 16))


if __name__ == "__main__":
    main()
