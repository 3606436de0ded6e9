"""Finding the CSI and its timestamps among the columns of a table or array."""
