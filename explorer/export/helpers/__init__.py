"""The source of the code that exported tests share. `export.support` joins these files, so no two define one name."""
