"""The tables and the command line of a benchmark script."""

import argparse


def table(header, rows):
    """Print a Markdown table, each row as soon as it is known. All columns but the first are figures."""
    print(f"\n| {' | '.join(map(str, header))} |\n|---|" + "--:|" * (len(header) - 1))
    for row in rows:
        print("|", " | ".join(f"{c:,}" if isinstance(c, int) else str(c) for c in row), "|", flush=True)


def parser_of(usage, sections=()):
    parser = argparse.ArgumentParser(description=usage, formatter_class=argparse.RawTextHelpFormatter)
    if sections:
        parser.add_argument("--only", nargs="+", choices=sections, default=sections, help="sections to run")
    return parser
