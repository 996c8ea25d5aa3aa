"""Causal language models: constrained decoding, and rows written as text."""
