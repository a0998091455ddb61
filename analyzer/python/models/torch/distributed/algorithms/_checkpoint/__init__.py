"""Activation checkpoints for sharded models."""
