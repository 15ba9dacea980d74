"""Both eyes' masks, from the caller's, the distance key and followed objects."""
