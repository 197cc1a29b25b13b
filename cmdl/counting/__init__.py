"""From a batch to counts. Every framework runs this same code, through its own `Ops`."""
