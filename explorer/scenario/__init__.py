"""Steps, expectations, and the expressions in them."""
