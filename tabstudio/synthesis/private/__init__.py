"""Synthesis under differential privacy: select counts to measure, measure them with noise, and generate rows."""
