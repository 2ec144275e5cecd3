"""From a model's replies to the probabilities of options, or a stated answer."""
