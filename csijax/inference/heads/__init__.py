"""Stages that are fitted on top of a trained classifier."""
