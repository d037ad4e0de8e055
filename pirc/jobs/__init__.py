"""What the commands do, from paths to results. A job prints nothing, and reports to a `Listener`."""
