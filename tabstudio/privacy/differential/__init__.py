"""Differential privacy: the budget, the noise, and what is measured of each column alone."""
