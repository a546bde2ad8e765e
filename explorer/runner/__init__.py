"""Running scenarios: execution, shared set-up and clean-up."""
