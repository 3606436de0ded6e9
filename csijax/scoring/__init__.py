"""From predictions to scores, intervals and significance tests."""
