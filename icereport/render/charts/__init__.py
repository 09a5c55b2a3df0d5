"""
Single charts as Altair objects that hold their own data, for notebooks and for PNG and SVG files.
"""
