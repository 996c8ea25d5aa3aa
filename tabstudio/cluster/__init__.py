"""Run pretraining, candidate scoring and sampling on a Ray cluster."""
