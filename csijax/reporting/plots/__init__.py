"""Plots of scores, training curves and events."""
