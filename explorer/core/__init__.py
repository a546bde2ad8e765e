"""What every package may use: errors, text, names, secrets, files and places in JSON."""
