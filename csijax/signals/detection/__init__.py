"""Measuring motion packet by packet, to find where a movement starts and ends."""
