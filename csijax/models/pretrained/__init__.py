"""Loading ImageNet weights."""
