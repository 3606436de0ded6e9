"""Finding recordings that hold the same packets."""
