"""Looks for input on which pirc crashes, hangs or eats memory. The only outcomes allowed are a result or an error.

readers.py   `python -m tools.fuzz.readers`: atheris drives one of the targets in targets.py
commands.py  `python -m tools.fuzz.commands`: mutants of valid programs go through every command
originals.py the valid programs; mutants.py edits them
findings.py  what both keep of a failure
"""
