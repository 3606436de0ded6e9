"""Ranking runs and other tools' predictions that faced the same test."""
