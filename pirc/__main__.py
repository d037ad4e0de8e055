"""`python -m pirc`."""

from pirc.cli.main import main

main()
