"""From a claim to a finding: run it, reproduce it, shrink it, and file it once."""
