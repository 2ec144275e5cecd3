"""The id under which `prime` and `vf-eval` import this environment."""
