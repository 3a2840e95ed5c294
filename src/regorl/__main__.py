"""`python -m regorl`."""

from regorl.cli import main

main()
