"""What the commands do, from paths to results. Each is one call, which prints nothing and tells a `Listener`."""
