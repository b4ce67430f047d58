"""The job plan: the inputs, parameters and resources of each rule, derived from the config."""
