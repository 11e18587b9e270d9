"""The programs of Greenroom's wheel. This folder is laid out like an install's prefix.

It needs no other package, so that actors and replay run after `pip install --no-deps`.
"""
