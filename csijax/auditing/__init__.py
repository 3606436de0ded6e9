"""Looks for leaks in a dataset and in the splits made of it."""
