"""The masked Transformer: semantics, masks, network, training and inference."""
