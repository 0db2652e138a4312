"""Reads h5prof's files in plain Python, on any system: `python -m h5prof_rescue IN.h5 OUT.h5`.

It stands apart from the package h5prof, whose import loads compiled code.
"""
