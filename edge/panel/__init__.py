"""The operator's web panel. It runs in a process of its own, so nothing that a browser does can stall inspection."""
