"""The bundled lending library: an API with bugs that can be switched on one by one."""
