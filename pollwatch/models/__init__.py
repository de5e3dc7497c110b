"""Shapelet estimators, poll models and forecast models."""
