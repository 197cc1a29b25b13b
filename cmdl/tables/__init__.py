"""Plain, immutable data: the options, the task, the counts and the table of inputs."""
