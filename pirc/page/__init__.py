"""The HTML page of `opt`, `log` and `diff`: a list of versions of a program, each compared with the one before it.

listing.py      one program as lines, stored so that versions share their text
alignment.py    the rows of the side-by-side view
document.py     collects the versions, and writes the file
model.js        reads that data back in the browser
view.js         draws it, and handles clicks and keys
"""

from pirc.page.document import Note, Page, Version

__all__ = ["Note", "Page", "Version"]
