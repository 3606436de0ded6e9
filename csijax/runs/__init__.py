"""Training, scoring and comparing whole runs."""
