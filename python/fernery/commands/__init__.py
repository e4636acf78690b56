"""What the tasks' commands share: options, inputs, outputs and the terminal."""
