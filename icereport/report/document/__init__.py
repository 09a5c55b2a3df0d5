"""
Writes the document: a whole report or comparison with no script, as static HTML or as a PDF.

`report` and `comparison` say what is in it, as the plain blocks of `content`. `forms` sets those
blocks in either form, and decides nothing about what they say.
"""
