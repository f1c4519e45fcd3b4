"""The command line: options in, one workflow, output."""
