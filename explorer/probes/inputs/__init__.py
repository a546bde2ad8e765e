"""What an operation takes: values that it must refuse, must accept, or at least must survive."""
