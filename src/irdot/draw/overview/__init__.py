"""Builds the scene of an overview, which has one box for each module."""
