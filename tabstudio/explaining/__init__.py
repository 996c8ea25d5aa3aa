"""From a prediction to a decision: reasons, thresholds, what-if, drift, and where a model does worst."""
