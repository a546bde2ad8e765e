"""Programmed checks that need no model. Each probe turns a part of the map into experiments, which are judged."""
